// timeline SCENE [ARGUMENT]: records something for the exports to show.
//
//	marks		one of each kind of mark, in two threads, a task and a child process
//	text TEXT	TEXT as a name, a key, a value, a log, a counter and a thread's name
//	chatter N	N spans, each with a value, a log and a counter; one error half way
//	flood N		N events, in batches of a thousand
//	threads N	N threads, one after another
#include <librec.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCH_EVENTS 1000

static rec_link_t handover;
static rec_task_t task;

static void in_thread(void *(*work)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		abort();
}

static void *take_over(void *unused)
{
	rec_thread_name("worker");
	rec_link(handover);
	span_exit(span_enter("job"));
	rec_unlink(handover);
	rec_task_resume(task);
	span_exit(span_enter("second half"));
	rec_task_end(task);
	return unused;
}

static void serve_in_child(const char *traceparent)
{
	pid_t child = fork();

	if (!child) {
		span_exit(span_enter_remote("serve", traceparent));
		exit(0);
	}
	waitpid(child, NULL, 0);
}

static void marks(void)
{
	char traceparent[REC_TRACEPARENT_SIZE];
	rec_span_t request = span_enter("request");

	span_attr(request, "status", 100);
	span_attr(request, "offset", -7);
	span_attr(request, "ratio", 0.25);
	span_attr(request, "cached", (bool)true);
	span_attr(request, "path", "/index");
	rec_counter("queue", 3);
	rec_counter("queue", -2);
	rec_counter("load", 1.5);
	rec_counter("load", (double)INFINITY);
	rec_log(REC_WARN, "retry {} of {}", 1, 3);
	rec_frame("vsync");
	rec_lock_wait("table", &handover);
	rec_lock_acquire("table", &handover);
	rec_lock_release("table", &handover);
	rec_alloc(&task, 48);
	rec_free(&task);

	rec_span_t inner = span_enter("dispatch");

	span_attr(request, "status", 503);
	span_error(inner, "refused");
	handover = rec_link_create();
	task = rec_task_begin("fiber");
	span_exit(span_enter("first half"));
	rec_task_suspend(task);
	in_thread(take_over);
	span_exit(inner);
	span_traceparent(request, traceparent);
	span_exit(request);
	serve_in_child(traceparent);
	span_enter("unfinished");
}

static void text(const char *odd)
{
	const struct rec_value string = { .type = REC_STRING, .as.string = odd };
	const struct rec_value one = { .type = REC_UINT, .as.uint = 1 };

	rec_thread_name(odd);

	rec_span_t span = span_enter_named(odd);

	span_attr_named(span, odd, &one);
	span_attr_named(span, "value", &string);
	rec_log_named(REC_INFO, "{}", &string, 1);
	rec_counter_named(odd, &one);
	span_exit(span);
}

static void chatter(long count)
{
	SPAN_SCOPE("all");
	for (long i = 0; i < count; i++) {
		rec_span_t span = span_enter("step");

		span_attr(span, "number", i);
		rec_log(REC_INFO, "step {}", i);
		rec_counter("done", i);
		if (i == count / 2)
			rec_log(REC_ERROR, "half way");
		span_exit(span);
	}
}

static void flood(long events)
{
	for (long batch = 0; batch < events / BATCH_EVENTS; batch++) {
		SPAN_SCOPE("batch");
		for (int i = 1; i < BATCH_EVENTS / 2; i++)
			span_exit(span_enter("item"));
	}
}

static void *visit(void *unused)
{
	span_exit(span_enter("visit"));
	return unused;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "marks"))
		marks();
	else if (argc != 3)
		return EXIT_FAILURE;
	else if (!strcmp(argv[1], "text"))
		text(argv[2]);
	else if (!strcmp(argv[1], "chatter"))
		chatter(strtol(argv[2], NULL, 10));
	else if (!strcmp(argv[1], "flood"))
		flood(strtol(argv[2], NULL, 10));
	else
		for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
			in_thread(visit);
	return EXIT_SUCCESS;
}
