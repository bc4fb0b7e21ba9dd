// On every processor but x86-64.
#include "attach/session.h"
#include "render/message.h"

void session_run(struct session *session)
{
	fail("cannot attach to process %d: that works only on x86-64; build the program with "
	     "`rectrace cc`, start it with REC_OUTPUT and REC_PAUSED=1, and use `rectrace ctl`",
	     session->pid);
}
