// usage: busy MODE TURNS
//	kill	each turn has a span, an attribute and a message; then SIGKILL, inside a span
//	marks	the same, to the end
//	links	each turn has a span that is linked, and one that is not
//	signals	threads pass tasks around and start new ones, while a handler records too
//	changes	the same, while another thread changes every setting
//	garbage	handles that no probe returned
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define THREADS 3
#define TASKS 4
#define SIGNALS_MIN 10

static struct job {
	atomic_bool taken;
	int steps;
	rec_task_t task;
	rec_span_t held;
} jobs[TASKS];

static long turns;
static atomic_long handled, tasks_done;
static atomic_int working = THREADS;

static void marks(void)
{
	for (long turn = 0; turn < turns; turn++) {
		rec_span_t span = span_enter("turn");

		span_attr(span, "number", turn);
		rec_log(REC_INFO, "{} {}", turn, &"some text of one length or another"[turn % 30]);
		span_exit(span);
	}
}

static void links(void)
{
	rec_span_t maker = span_enter("maker");
	rec_link_t link = rec_link_create();

	span_exit(maker);
	rec_flush();
	for (long turn = 0; turn < turns; turn++) {
		rec_link(link);
		span_exit(span_enter("linked"));
		rec_unlink(link);
		span_exit(span_enter("loose"));
	}
}

static void on_alarm(int number)
{
	rec_span_t span = span_enter("handler");

	span_attr(span, "signal", number);
	span_exit(span);
	handled++;
}

// A job is a task with one span, which stays open over three steps.
static void advance(struct job *job)
{
	if (job->steps++) {
		rec_task_resume(job->task);
	} else {
		job->task = rec_task_begin("job");
		job->held = span_enter("held");
	}
	span_exit(span_enter("step"));
	if (job->steps < 3) {
		rec_task_suspend(job->task);
		return;
	}
	span_exit(job->held);
	rec_task_end(job->task);
	job->steps = 0;
	tasks_done++;
}

static void *work(void *unused)
{
	for (long turn = 0; turn < turns || handled < SIGNALS_MIN; turn++) {
		struct job *job = &jobs[turn % TASKS];

		if (atomic_exchange(&job->taken, true))
			continue;
		advance(job);
		job->taken = false;
	}
	working--;
	return unused;
}

static void change_settings(void)
{
	static const char *const changes[][2] = {
		{ "sample", "3" },      { "paused", "1" },   { "paused", "0" },
		{ "filter", "job/**" }, { "sample", "1" },   { "level", "warn" },
		{ "sample", "held:2" }, { "level", "info" }, { "filter", "" },
	};

	for (size_t i = 0; working; i = (i + 1) % (sizeof(changes) / sizeof(*changes))) {
		if (rec_set(changes[i][0], changes[i][1]))
			abort();
		usleep(100);
	}
}

static void crowd(bool changes)
{
	pthread_t threads[THREADS];
	sigset_t alarm;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 1 } }, NULL);
	if (changes)
		change_settings();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < TASKS; i++)
		while (jobs[i].steps)
			advance(&jobs[i]);
	printf("%ld %ld\n", (long)tasks_done, (long)handled);
}

static uint64_t noise(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005u + 1442695040888963407u;
	return state >> (state >> 58);
}

static void garbage(void)
{
	struct rec_value value = { .type = (enum rec_type)77 };
	char header[REC_TRACEPARENT_SIZE];

	for (long turn = 0; turn < turns; turn++) {
		rec_task_t task = { { noise() }, noise() };
		rec_link_t link = { { noise(), noise(), noise() } };

		span_attr(task.span, "key", 1);
		span_traceparent(task.span, header);
		span_exit(task.span);
		rec_task_resume(task);
		rec_task_suspend(task);
		rec_task_end(task);
		rec_link(link);
		rec_unlink(link);
	}

	rec_span_t span = span_enter_named(NULL);

	span_attr_named(span, NULL, &value);
	span_attr_named(span, "key", NULL);
	span_traceparent(span, NULL);
	rec_counter_named(NULL, NULL);
	rec_log_named(-5, NULL, &value, 99);
	rec_task_end(rec_task_begin_named(NULL));
	span_exit(span);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	turns = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "garbage"))
		garbage();
	else if (!strcmp(argv[1], "links"))
		links();
	else if (!strcmp(argv[1], "signals") || !strcmp(argv[1], "changes"))
		crowd(argv[1][0] == 'c');
	else
		marks();
	if (!strcmp(argv[1], "kill")) {
		span_error(span_enter("last"), "about to die");
		raise(SIGKILL);
	}
	return 0;
}
