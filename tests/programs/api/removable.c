// Every probe, each on a line that ends in "probe", so that a test can take them out again.
// This is C and C++ alike.
// clang-format off
#include <librec.h> // probe

int observe(int value);

int checksum(const unsigned char *data, int size, const char *header)
{
	int sum = (unsigned char)header[0];
	rec_span_t span = span_enter_at(REC_DEBUG, "secret_span"); // probe
	int only_traced = size * 2; // probe

	for (int i = 0; i < size; i++) {
		SPAN_SCOPE_AT(REC_TRACE, "secret_scope"); // probe
		rec_log(REC_DEBUG, "secret_log {}", observe(i)); // probe
		sum = sum * 31 + data[i];
	}
	span_attr(span, "secret_key", observe(only_traced)); // probe
	span_error(span, observe(1) ? "secret_error" : header); // probe
	span_color(span, observe(2)); // probe
	span_exit(span); // probe
	span_exit(span_enter("secret_info")); // probe
	span_exit(span_enter_remote("secret_remote", header + observe(3))); // probe
	rec_log(REC_INFO, "secret_plain"); // probe
	rec_counter("secret_counter", observe(4)); // probe
	rec_frame("secret_frame"); // probe
	rec_alloc(data, observe(5)); // probe
	rec_free(data + observe(6)); // probe
	rec_lock_wait("secret_lock", data); // probe
	rec_lock_acquire("secret_lock", data); // probe
	rec_lock_release("secret_lock", data); // probe
#ifndef REC_MIN_LEVEL // probe
	rec_task_t task = rec_task_begin("secret_task"); // probe
	rec_link_t link = rec_link_create(); // probe
	char parent[REC_TRACEPARENT_SIZE]; // probe

	if (rec_recording()) // probe
		observe(7); // probe
	span_traceparent(task.span, parent); // probe
	rec_link(link); // probe
	rec_unlink(link); // probe
	rec_task_suspend(task); // probe
	rec_task_resume(task); // probe
	rec_task_end(task); // probe
	rec_task_end(rec_task_begin_named(header + observe(8))); // probe
	span_attr_named(span_enter_named("secret_named"), "secret_key", NULL); // probe
	rec_counter_named("secret_counter", NULL); // probe
	rec_log_named(observe(9), "secret_log", NULL, 0); // probe
#endif // probe
#ifdef REC_DISABLE // probe
	rec_start(NULL); // probe
	rec_set("level", "secret_level"); // probe
	rec_thread_name("secret_thread"); // probe
	rec_snapshot(); // probe
	rec_flush(); // probe
	rec_stop(); // probe
#endif // probe
	return sum;
}
