// What rectrace has a thread of the program call, at a point where that could have called dlopen().
#include <errno.h>

#include "common/attach/protocol.h"
#include "lifecycle/attached.h"
#include "sources/attach/session.h"
#include "thread/guard.h"

#ifndef __x86_64__
#define session_start(socket) (-ENOSYS)
#endif

__attribute__((visibility("default"))) void rec_attach_(struct rec_attach_ *request);

void rec_attach_(struct rec_attach_ *request)
{
	struct guard guard;

	if (request->version != ATTACH_VERSION) {
		request->result = -EPROTO;
	} else if (!guard_enter(&guard)) {
		request->result = -EBUSY;
	} else {
		request->result = attached_is_possible() ? session_start(request->socket) : -ECHILD;
		guard_exit(&guard);
	}
}
