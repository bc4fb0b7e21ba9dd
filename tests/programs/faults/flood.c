// Threads that record as fast as they can. Each repeats, inside a span with its own name,
//	a { b { c } c } d
// and errno must come through every probe.
#include "support.h"

#define ERRNO_SET 12345

static long rounds, rounds_per_flush;
static pthread_barrier_t all_begun;

static void *flood_thread(void *index)
{
	char name[32];

	snprintf(name, sizeof(name), "t%d", (int)(uintptr_t)index);
	errno = ERRNO_SET;
	rec_thread_name(name);

	rec_span_t thread = span_enter_named(name);

	pthread_barrier_wait(&all_begun);
	for (long i = 0; i < rounds; i++) {
		rec_span_t a = span_enter("a"), b = span_enter("b");

		SPANS("c", 1);
		span_exit(b);
		SPANS("c", 1);
		span_exit(a);
		SPANS("d", 1);
		CHECK(errno == ERRNO_SET);
		if (rounds_per_flush && !(i % rounds_per_flush)) {
			rec_flush();
			errno = ERRNO_SET;
		}
	}
	span_exit(thread);
	return NULL;
}

// Threads, rounds for each, and perhaps the rounds from one flush to the next.
static void run_flood(char **arguments)
{
	unsigned threads = (unsigned)atoi(arguments[0]);

	rounds = atol(arguments[1]);
	rounds_per_flush = arguments[2] ? atol(arguments[2]) : 0;
	pthread_barrier_init(&all_begun, NULL, threads);
	run_threads(threads, flood_thread);
}

static void flood(char **arguments)
{
	run_flood(arguments);
	printf("done\n");
}

// Floods between two meetings with the test, and then, after a flush, records a little more.
static void with_pauses(char **arguments)
{
	SPANS("before", 10);
	rec_flush();
	meet_test();
	run_flood(arguments);
	meet_test();
	rec_flush();
	SPANS("after", 10);
}

// Goes deeper than a small ring can hold, so that there are no whole calls to drop.
// NOLINTNEXTLINE(misc-no-recursion)
static void dive(long depth)
{
	rec_span_t span = depth % 2 ? span_enter("odd") : span_enter("even");

	rec_counter("depth", depth);
	if (depth > 1)
		dive(depth - 1);
	span_exit(span);
}

static void dives(char **arguments)
{
	SPAN_SCOPE("main");

	for (long i = atol(arguments[0]); i; i--)
		dive(atol(arguments[1]));
}

// Dives while the test holds up the trace, and then shows where it thinks it is.
static void dives_with_pauses(char **arguments)
{
	SPAN_SCOPE("outer");

	rec_flush();
	meet_test();
	dives(arguments);
	meet_test();
	rec_flush();
	SPANS("after", 1);
}

SCENARIOS(SCENARIO(dives_with_pauses), SCENARIO(flood), SCENARIO(with_pauses), SCENARIO(dives))
