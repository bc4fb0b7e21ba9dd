// Makes each kind of note that the API has, and each type of value.
#include <librec.h>
#include <string.h>

int main(void)
{
	static char long_text[2 * REC_STRING_MAX];
	char traceparent[REC_TRACEPARENT_SIZE];
	rec_span_t outer = span_enter_remote("outer", NULL), inner = span_enter("inner");

	memset(long_text, 'x', sizeof(long_text) - 1);
	span_attr(outer, "unsigned", UINT64_MAX);
	span_attr(inner, "signed", INT64_MIN);
	span_attr(inner, "long", long_text);
	span_error(outer, "failed");
	span_color(inner, 0x123456);
	span_traceparent(inner, traceparent);
	rec_log(REC_WARN, "{} {} {} {} {}", 7, -7, 0.25, (bool)true, "text");
	rec_counter("depth", 3);
	rec_frame("picture");
	rec_alloc(long_text, 10);
	rec_free(long_text);
	rec_lock_wait("lock", long_text);
	rec_lock_acquire("lock", long_text);
	rec_lock_release("lock", long_text);

	rec_link_t link = rec_link_create();
	rec_task_t task = rec_task_begin("task");

	rec_task_suspend(task);
	span_exit(inner);
	rec_task_resume(task);
	rec_task_end(task);
	rec_link(link);
	span_exit(span_enter("linked"));
	rec_unlink(link);
	span_exit(outer);
	return 0;
}
