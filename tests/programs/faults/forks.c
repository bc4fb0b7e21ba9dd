// Ways to make another process, or another image.
#include <spawn.h>

#include "support.h"

#define SELF "/proc/self/exe"

static char *leaf_command[] = { "forks", "leaf", "spawned", NULL };
static _Atomic bool done;

static void leaf(char **arguments)
{
	span_exit(span_enter_named(arguments[0]));
}

static void in_spans(char **arguments)
{
	SPAN_SCOPE("outer");
	SPANS("before", 3);
	SPAN_SCOPE("inner");
	pid_t child = fork();

	(void)arguments;
	if (!child) {
		SPANS("child", 5);
		return;
	}
	reap(child);
	SPANS("parent", 7);
}

static void *keep_flushing(void *spans)
{
	while (!done) {
		SPANS("busy", 500);
		atomic_fetch_add((_Atomic uint64_t *)spans, 500);
		CHECK(!rec_flush());
	}
	return NULL;
}

static void during_flushes(char **arguments)
{
	SPAN_SCOPE("main");
	void *spans = map_counters();
	pthread_t threads[] = { start_thread(keep_flushing, spans),
				start_thread(keep_flushing, spans) };

	for (int i = atoi(arguments[0]); i; i--) {
		pid_t child = fork();

		if (!child) {
			SPANS("child", 100);
			CHECK(!rec_flush());
			_exit(0);
		}
		reap(child);
	}
	done = true;
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
}

// The process in the middle records only if there is an argument.
static void daemonize(char **arguments)
{
	SPAN_SCOPE("main");

	if (fork())
		return;
	CHECK(setsid() > 0 && !chdir("/"));
	if (arguments[0])
		SPANS("middle", 1);
	if (fork())
		exit(0);
	SPANS("daemon", 9);
}

// Its child lives on until the input ends.
static void leave_child(char **arguments)
{
	(void)arguments;
	SPANS("parent", 1);
	if (fork())
		return;
	do
		SPANS("child", 1);
	while (meet_test());
}

static void with_vfork(char **arguments)
{
	SPAN_SCOPE("main");
	// NOLINTBEGIN(clang-analyzer-*): what the child does is the point
	pid_t child = vfork();

	if (!child) {
		span_enter("borrowed");
		SPANS("work", 2);
		execv(arguments[0] ? arguments[0] : SELF, leaf_command);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-*)
	reap(child);
	SPANS("work", 4);
}

static void with_spawn(char **arguments)
{
	SPAN_SCOPE("main");
	pid_t child;

	(void)arguments;
	CHECK(!posix_spawn(&child, SELF, NULL, NULL, leaf_command, environ));
	reap(child);
	SPANS("work", 4);
}

static void with_fork(char **arguments)
{
	SPAN_SCOPE("main");
	pid_t child = fork();

	(void)arguments;
	if (!child)
		CHECK(!execv(SELF, leaf_command));
	reap(child);
	SPANS("work", 4);
}

static void without_handlers(char **arguments)
{
	SPAN_SCOPE("main");
	SPANS("work", 2);
	pid_t child = _Fork();

	(void)arguments;
	if (!child) {
		SPANS("work", 100000);
		SPANS("child", 1);
		exit(0);
	}
	reap(child);
	SPANS("work", 2);
}

// The first exec fails.
static void exec_twice(char **arguments)
{
	SPAN_SCOPE("main");

	(void)arguments;
	SPANS("work", 2);
	CHECK(execv("/nonexistent", leaf_command) && errno == ENOENT);
	SPANS("work", 2);
	CHECK(!chdir("/") && !execv(SELF, leaf_command));
}

static void *fork_in_span(void *unused)
{
	SPAN_SCOPE("second");
	pid_t child = fork();

	if (!child)
		_exit(0);
	reap(child);
	return unused;
}

// In the child, another thread records and forks before the first has recorded anything.
static void from_two_threads(char **arguments)
{
	SPAN_SCOPE("first");
	pid_t child = fork();

	(void)arguments;
	if (child) {
		reap(child);
		return;
	}
	run_threads(1, fork_in_span);
	SPANS("child", 1);
}

SCENARIOS(SCENARIO(leaf), SCENARIO(from_two_threads), SCENARIO(in_spans), SCENARIO(during_flushes),
	  SCENARIO(daemonize), SCENARIO(leave_child), SCENARIO(with_vfork), SCENARIO(with_spawn),
	  SCENARIO(with_fork), SCENARIO(without_handlers), SCENARIO(exec_twice))
