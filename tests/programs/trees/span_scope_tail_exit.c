// A span's exit is the last thing that its function does. With -DAS_FUNCTION it is a tail call.
#include <librec.h>
#include <unistd.h>

#include "../functions/traced.h"

static volatile int s;

KEPT void work(void)
{
	s++;
}

KEPT void request(void)
{
#ifdef AS_FUNCTION
	rec_span_t span = span_enter("handle");

	work();
	(span_exit)(span);
#else
	SPAN_SCOPE("handle");
	work();
#endif
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		request();
		usleep(1000);
	}
	return 0;
}
