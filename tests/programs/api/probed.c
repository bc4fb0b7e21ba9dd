// For USDT probes: some in an inline function, and some in one that a linker may collect.
// This is C and C++ alike.
#include <librec.h>
#include <stdio.h>

#ifdef __cplusplus
#define SHARED inline
#else
#define SHARED static
#endif

SHARED void inner(void)
{
	SPAN_SCOPE("inner");
}

void never_called(void)
{
	SPAN_SCOPE("never");
}

int main(void)
{
	int evaluated = 0;
	rec_span_t span = span_enter("outer");

	inner();
	span_attr(span, "size", 41 + ++evaluated);
	span_exit(span);

	rec_task_t task = rec_task_begin("task");

	rec_task_suspend(task);
	rec_task_resume(task);
	rec_task_end(task);
	printf("recording=%d evaluated=%d\n", rec_recording(), evaluated);
	return 0;
}
