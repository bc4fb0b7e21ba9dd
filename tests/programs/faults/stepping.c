// For a debugger to step through, a line at a time.
#include <librec.h>

static volatile int progress;

__attribute__((noinline)) static void stepped(void)
{
	rec_span_t span = span_enter("stepped");

	progress++;
	span_exit(span);
	progress++;
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		stepped();
	return progress != 6;
}
