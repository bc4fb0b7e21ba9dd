// Forks when the enters of open spans, or the exits of closed ones, have been dropped, or are yet
// to be written.
#include "stall.h"
#include "support.h"

// More than a tiny ring holds.
#define DEPTH 20000

static rec_span_t spans[DEPTH];

static void dive(void)
{
	holding = true;
	for (size_t i = 0; i < DEPTH; i++)
		spans[i] = span_enter("deep");
}

static void surface(void)
{
	for (size_t i = DEPTH; i--;)
		span_exit(spans[i]);
}

static void fork_child(void)
{
	pid_t child = fork();

	if (!child) {
		holding = false;
		SPANS("child", 1);
		exit(0);
	}
	reap(child);
}

static void exits_lost(char **arguments)
{
	(void)arguments;
	dive();
	surface();
	holding = false;
	fork_child();
}

static void enters_lost(char **arguments)
{
	(void)arguments;
	dive();
	holding = false;
	CHECK(!rec_flush());
	{
		SPAN_SCOPE("known");

		fork_child();
	}
	surface();
}

static void *resume_soon(void *unused)
{
	usleep(300000);
	holding = false;
	return unused;
}

static void held_up(char **arguments)
{
	(void)arguments;
	holding = true;
	SPAN_SCOPE("known");
	pthread_t thread = start_thread(resume_soon, NULL);

	fork_child();
	pthread_join(thread, NULL);
}

SCENARIOS(SCENARIO(exits_lost), SCENARIO(enters_lost), SCENARIO(held_up))
