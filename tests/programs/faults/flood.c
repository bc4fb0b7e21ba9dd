// Threads that record as fast as they can. Each repeats, inside a span with its own name,
//	a { b { c } c } d
// and errno must come through every probe.
#include "support.h"

#define ERRNO_SET 12345

static long rounds;

static void *flood_thread(void *index)
{
	char name[] = { 't', (char)('0' + (uintptr_t)index), 0 };

	errno = ERRNO_SET;
	rec_thread_name(name);

	rec_span_t thread = span_enter_named(name);

	for (long i = 0; i < rounds; i++) {
		rec_span_t a = span_enter("a"), b = span_enter("b");

		SPANS("c", 1);
		span_exit(b);
		SPANS("c", 1);
		span_exit(a);
		SPANS("d", 1);
		CHECK(errno == ERRNO_SET);
	}
	span_exit(thread);
	return NULL;
}

// Threads, and rounds for each.
static void flood(char **arguments)
{
	rounds = atol(arguments[1]);
	run_threads((size_t)atol(arguments[0]), flood_thread);
	printf("done\n");
}

// Floods between two meetings with the test, and then, after a flush, records a little more.
static void with_pauses(char **arguments)
{
	SPANS("before", 10);
	rec_flush();
	meet_test();
	rounds = atol(arguments[1]);
	run_threads((size_t)atol(arguments[0]), flood_thread);
	meet_test();
	rec_flush();
	SPANS("after", 10);
}

// Goes deeper than a small ring can hold, so that there are no whole calls to drop.
// NOLINTNEXTLINE(misc-no-recursion)
static void dive(long depth)
{
	rec_span_t span = depth % 2 ? span_enter("odd") : span_enter("even");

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
