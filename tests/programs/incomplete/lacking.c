// Runs of which the library cannot record all, or records some in other files.
#include "../faults/support.h"

#define TASKS 30100

static void children(char **arguments)
{
	SPAN_SCOPE("main");

	(void)arguments;
	for (int i = 0; i < 3; i++) {
		pid_t child = fork();

		if (!child) {
			SPANS("work", 1);
			exit(0);
		}
		reap(child);
	}
}

// The child ends as POSIX advises, so the library does not see it end.
static void quiet_exit(char **arguments)
{
	pid_t child = fork();

	(void)arguments;
	if (!child) {
		SPANS("job", 1);
		_exit(0);
	}
	reap(child);
}

static bool has_snapshot(void)
{
	char path[64];

	snprintf(path, sizeof(path), "trace.%d-snapshot-1.rtrace", getpid());
	return !access(path, F_OK);
}

// A worker fires the trigger, serves on, and crashes.
static void child_snapshot(char **arguments)
{
	SPAN_SCOPE("main");

	(void)arguments;
	if (fork()) {
		wait(NULL);
		return;
	}

	rec_span_t slow = span_enter("request");

	usleep(5000);
	span_exit(slow);
	while (!has_snapshot())
		usleep(1000);
	SPANS("later", 400);
	span_enter("crash");
	(void)raise(SIGKILL);
}

static void drop_privileges(char **arguments)
{
	SPAN_SCOPE("master");
	pid_t child = fork();

	(void)arguments;
	if (!child) {
		CHECK(freopen("/dev/null", "w", stderr) && !setuid(65534));
		SPANS("request", 1000);
		exit(0);
	}
	reap(child);
}

static void raw_fork(char **arguments)
{
	SPAN_SCOPE("main");
	pid_t child = _Fork();

	(void)arguments;
	if (!child) {
		SPANS("work", 1);
		_exit(0);
	}
	reap(child);
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
	(void)number;
	SPANS("tick", 1);
	ticks++;
}

// Prints how many times a handler ran while tasks were being switched.
static void interrupted_switches(char **arguments)
{
	rec_task_t task = rec_task_begin("task");

	(void)arguments;
	handle(SIGALRM, tick);
	set_timer(200);
	while (ticks < 500) {
		rec_task_suspend(task);
		rec_task_resume(task);
	}
	mask(SIG_BLOCK, SIGALRM);
	rec_task_end(task);
	printf("%d\n", ticks);
}

static void many_pauses(char **arguments)
{
	(void)arguments;
	for (int i = 0; i < 6000; i++) {
		rec_set("paused", "1");
		rec_set("paused", "0");
		SPANS("request", 1);
	}
	SPANS("error path", 1);
}

static void many_tasks(char **arguments)
{
	static rec_task_t tasks[TASKS];
	static rec_span_t spans[TASKS];
	SPAN_SCOPE("loop");

	(void)arguments;
	for (int i = 0; i < TASKS; i++) {
		tasks[i] = rec_task_begin("conn");
		spans[i] = span_enter("read");
		rec_task_suspend(tasks[i]);
	}
	SPANS("tick", 1);
	for (int i = 0; i < TASKS; i++) {
		rec_task_resume(tasks[i]);
		span_exit(spans[i]);
		rec_task_end(tasks[i]);
	}
}

static void *work(void *unused)
{
	SPANS("work", 100000);
	return unused;
}

// Meets the test before and after a thread's work, then works itself and waits to be killed.
static void shortage(char **arguments)
{
	SPAN_SCOPE("main");

	(void)arguments;
	meet_test();
	run_threads(1, work);
	meet_test();
	work(NULL);
	rec_flush();
	meet_test();
}

SCENARIOS(SCENARIO(children), SCENARIO(quiet_exit), SCENARIO(child_snapshot),
	  SCENARIO(drop_privileges), SCENARIO(raw_fork), SCENARIO(interrupted_switches),
	  SCENARIO(many_pauses), SCENARIO(many_tasks), SCENARIO(shortage))
