// Traces that are large in one way each. The argument is the size.
#include "../faults/support.h"

#define MOST 1000000

static char places[MOST];
static rec_task_t tasks[MOST];
static rec_span_t spans[MOST];

static long size_of(char **arguments)
{
	return strtol(arguments[0], NULL, 10);
}

static void enter_numbered(long number)
{
	char name[32];

	snprintf(name, sizeof(name), "f%ld", number);
	span_enter_named(name);
}

// One thread holds them all at once.
static void locks(char **arguments)
{
	SPAN_SCOPE("request");
	for (long i = 0; i < size_of(arguments); i++) {
		SPAN_SCOPE("row");
		rec_lock_acquire("row", places + i);
	}
	for (long i = 0; i < size_of(arguments); i++)
		rec_lock_release("row", places + i);
}

// A recursion through 300 names.
static void cycle(char **arguments)
{
	span_enter("request");
	for (long i = 0; i < size_of(arguments); i++)
		enter_numbered(i % 300);
}

// As deep, with no name twice.
static void chain(char **arguments)
{
	span_enter("request");
	for (long i = 0; i < size_of(arguments); i++)
		enter_numbered(i);
}

// Tasks queue up for one lock.
static void crowd(char **arguments)
{
	SPAN_SCOPE("main");
	rec_lock_acquire("table", places);
	for (long i = 0; i < size_of(arguments); i++) {
		tasks[i] = rec_task_begin("connection");
		spans[i] = span_enter("request");
		rec_lock_wait("table", places);
		rec_task_suspend(tasks[i]);
	}
	rec_lock_release("table", places);
	for (long i = 0; i < size_of(arguments); i++) {
		rec_task_resume(tasks[i]);
		rec_lock_acquire("table", places);
		SPANS("update", 4);
		rec_lock_release("table", places);
		span_exit(spans[i]);
		rec_task_end(tasks[i]);
	}
}

// Each task waits for a row that another holds.
static void rows(char **arguments)
{
	long pairs = size_of(arguments) / 2;

	for (long i = 0; i < 2 * pairs; i++) {
		tasks[i] = rec_task_begin("connection");
		spans[i] = span_enter("request");
		if (i < pairs)
			rec_lock_acquire("row", places + i);
		else
			rec_lock_wait("row", places + i - pairs);
		rec_task_suspend(tasks[i]);
	}
	for (long i = 0; i < 2 * pairs; i++) {
		rec_task_resume(tasks[i]);
		if (i >= pairs)
			rec_lock_acquire("row", places + i - pairs);
		SPANS("update", 4);
		rec_lock_release("row", places + i % pairs);
		span_exit(spans[i]);
		rec_task_end(tasks[i]);
	}
}

// Frames of a game, after many changes of settings.
static void frames(char **arguments)
{
	SPAN_SCOPE("request");
	for (long i = 0; i < size_of(arguments) / 40; i++) {
		rec_set("paused", "1");
		rec_set("paused", "0");
	}
	for (long i = 0; i < size_of(arguments); i++)
		rec_frame("picture");
}

SCENARIOS(SCENARIO(locks), SCENARIO(cycle), SCENARIO(chain), SCENARIO(crowd), SCENARIO(rows),
	  SCENARIO(frames))
