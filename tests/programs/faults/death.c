// Ways for a process to end, none of them with a call to rec_flush() or rec_stop().
#include <semaphore.h>

#include "support.h"

static sem_t blocked;
static _Atomic uint64_t *counters;

static void *block_for_ever(void *unused)
{
	SPANS("once", 1);
	SPAN_SCOPE("blocked");

	sem_post(&blocked);
	while (!unused)
		pause();
	return NULL;
}

// Leaves "main" and "blocked" open.
static void work(long count)
{
	span_enter("main");
	sem_init(&blocked, 0, 0);
	start_thread(block_for_ever, NULL);
	sem_wait(&blocked);
	SPANS("work", count);
}

static void end(char **arguments)
{
	const char *how = arguments[0];

	work(atol(arguments[1]));
	printf("buffered, so only an orderly exit prints this\n");
	if (!strcmp(how, "exit"))
		exit(3);
	if (!strcmp(how, "_exit"))
		_exit(4);
	if (!strcmp(how, "quick_exit"))
		quick_exit(5);
	if (!strcmp(how, "abort"))
		abort();
	if (!strcmp(how, "segv"))
		*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	if (!strcmp(how, "term"))
		raise(SIGTERM);
	if (!strcmp(how, "kill"))
		raise(SIGKILL);
	if (!strcmp(how, "execve"))
		execl("/bin/sh", "sh", "-c", "exit 6", NULL);
}

// Records a batch for each byte of input.
static void serve(char **arguments)
{
	work(atol(arguments[0]));
	while (meet_test())
		SPANS("work", atol(arguments[0]));
}

// Dies after one span of 5 ms, which lasts between counters 0 and 1.
static void die_young(char **arguments)
{
	(void)arguments;
	counters = map_counters();
	span_enter("main");

	uint64_t before = now_ns();
	rec_span_t span = span_enter("brief");
	uint64_t start = now_ns();

	while (counters[0] < 5000000)
		counters[0] = now_ns() - start;
	span_exit(span);
	counters[1] = now_ns() - before;
	raise(SIGKILL);
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(long left)
{
	SPAN_SCOPE("descend");

	counters[0]++;
	if (left != 1)
		descend(left - 1);
	atomic_signal_fence(memory_order_seq_cst); // or the call could become a jump
}

static void *descend_on_thread(void *depth)
{
	descend(atol(depth));
	return NULL;
}

// A depth, where 0 has no end, and a stack size.
static void recurse(char **arguments)
{
	pthread_attr_t attributes;

	counters = map_counters();
	pthread_attr_init(&attributes);
	CHECK(!pthread_attr_setstacksize(&attributes, (size_t)atol(arguments[1])));
	CHECK(!pthread_setattr_default_np(&attributes));
	pthread_join(start_thread(descend_on_thread, arguments[0]), NULL);
}

SCENARIOS(SCENARIO(end), SCENARIO(serve), SCENARIO(die_young), SCENARIO(recurse))
