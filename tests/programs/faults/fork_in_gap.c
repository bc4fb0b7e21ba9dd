// Forks when the enters of open spans, or the exits of closed ones, have been dropped.
#include <sys/syscall.h>

#include "support.h"

// More than a tiny ring holds.
#define DEPTH 20000

static _Atomic bool holding;
static rec_span_t spans[DEPTH];

// The flusher calls this one too.
ssize_t write(int fd, const void *buf, size_t n)
{
	while (holding)
		usleep(1000);
	return syscall(SYS_write, fd, buf, n);
}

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

SCENARIOS(SCENARIO(exits_lost), SCENARIO(enters_lost))
