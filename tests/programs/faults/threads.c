// The beginnings and ends of threads, and of the process.
#include <limits.h>

#include "support.h"

static _Atomic uint64_t *counters;
static pthread_t main_thread;
static pthread_key_t key;
static bool records_at_edges;

static void *outlive_main(void *unused)
{
	CHECK(!pthread_join(main_thread, NULL));
	SPANS("worker", 1000);
	printf("buffered until the last thread exits\n");
	return unused;
}

static void main_exits_first(char **arguments)
{
	SPANS("main", 1);
	printf("buffered by main\n");
	main_thread = pthread_self();
	if (arguments[0])
		start_thread(outlive_main, NULL);
	pthread_exit(NULL);
}

static void before_constructors(int argc, char **argv, char **environment)
{
	(void)environment;
	records_at_edges = argc > 1 && !strcmp(argv[1], "edges");
}

__attribute__((section(".preinit_array"),
	       used)) static void (*const preinit)(int, char **, char **) = before_constructors;

__attribute__((constructor(101))) static void first_constructor(void)
{
	SPANS("constructor", records_at_edges);
}

__attribute__((destructor(101))) static void last_destructor(void)
{
	SPANS("destructor", records_at_edges);
}

static void at_exit(void)
{
	SPANS("atexit", 1);
}

// Runs in every round of destructors, but records only from round @from on.
static void destroy_key(void *from)
{
	static __thread uintptr_t round;

	if (++round >= (uintptr_t)from)
		SPANS("key", 1);
	pthread_setspecific(key, from);
}

static void *set_key(void *from)
{
	pthread_setspecific(key, from);
	return NULL;
}

static void *record_and_set_key(void *from)
{
	SPANS("thread", 1);
	return set_key(from);
}

static void edges(char **arguments)
{
	atexit(at_exit);
	CHECK(!pthread_key_create(&key, destroy_key));
	for (int i = atoi(arguments[0]); i; i--) {
		pthread_join(start_thread(record_and_set_key, (void *)1), NULL);
		pthread_join(start_thread(set_key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS), NULL);
	}
}

static void *record_for_ever(void *index)
{
	while (counters) {
		SPANS("work", 1);
		counters[(uintptr_t)index]++;
	}
	return NULL;
}

// Counter 8 gets the spans that were whole before the exit began.
static void exit_while_busy(char **arguments)
{
	(void)arguments;
	counters = map_counters();
	for (uintptr_t i = 0; i < 8; i++)
		pthread_detach(start_thread(record_for_ever, (void *)i));
	for (int i = 0; i < 8; i++)
		while (counters[i] < 1000)
			usleep(100);
	for (int i = 0; i < 8; i++)
		counters[8] += counters[i];
	exit(7);
}

static void *record_briefly(void *unused)
{
	SPAN_SCOPE("thread");
	SPANS("work", 2);
	return unused;
}

// Counter 0 gets the most memory that the process has had, in KiB.
static void many(char **arguments)
{
	counters = map_counters();
	for (long left = atol(arguments[0]); left > 0; left -= 8)
		run_threads(8, record_briefly);
	counters[0] = (uint64_t)proc_field("/proc/self/status", "VmHWM:", 10);
}

static void *leave_span_open(void *name)
{
	span_enter_named(name);
	return (void *)(intptr_t)gettid();
}

// Needs a pid namespace of its own, in which it may choose the next id.
static void reuse_id(char **arguments)
{
	for (; *arguments; arguments++) {
		int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
		void *tid;

		CHECK(write(fd, "99", 2) == 2 && !close(fd));
		pthread_join(start_thread(leave_span_open, *arguments), &tid);
		while (!tgkill(getpid(), (pid_t)(intptr_t)tid, 0))
			usleep(100);
		usleep(10000);
	}
}

static void *record_until_cancelled(void *unused)
{
	for (;;) {
		SPANS("work", 10000);
		counters[0] += 10000;
		pthread_testcancel();
	}
	return unused;
}

static void cancel(char **arguments)
{
	(void)arguments;
	counters = map_counters();
	for (int i = 0; i < 20; i++) {
		pthread_t thread = start_thread(record_until_cancelled, NULL);

		CHECK(!pthread_cancel(thread) && !pthread_join(thread, NULL));
	}
}

static void *use_files_and_probes(void *unused)
{
	rec_thread_name("worker");
	for (int i = 0; i < 20; i++) {
		rec_span_t span = span_enter_named("round");
		int fd = open("/dev/null", O_WRONLY);

		SPANS("work", 500);
		CHECK(write(fd, "", 1) == 1 && !close(fd));
		span_exit(span);
		rec_flush();
	}
	return unused;
}

// A little of everything, with no fault for a checker to find.
static void ordinary(char **arguments)
{
	SPAN_SCOPE("main");

	(void)arguments;
	for (int i = 0; i < 3; i++)
		run_threads(3, use_files_and_probes);

	pid_t child = fork();

	if (child)
		reap(child);
}

SCENARIOS(SCENARIO(main_exits_first), SCENARIO(edges), SCENARIO(exit_while_busy), SCENARIO(many),
	  SCENARIO(reuse_id), SCENARIO(cancel), SCENARIO(ordinary))
