// Hot and tiny functions of every kind, under callers that are worth a stamp.
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

#define TURNS 1200
#define PHASES 5
#define STALL_US 60000
#define SHORT_STALLS 400
#define SHORT_STALL_US 400

static volatile sig_atomic_t signals;

LEAF(tiny)
LEAF(in_handler)

KEPT static void calls_tiny(void)
{
	tiny();
	WORK();
}

KEPT static void jumps_to_tiny(void)
{
	tiny();
}

KEPT static long jumps_away(const char *text)
{
	return strtol(text, NULL, 10);
}

KEPT static void may_stall(unsigned microseconds, bool dies)
{
	if (microseconds)
		usleep(microseconds);
	if (dies)
		raise(SIGKILL);
	WORK();
}

// In the middle of the phase, so that no stamp lies near the stall.
KEPT static void phase(unsigned microseconds, bool dies)
{
	for (int i = 0; i < TURNS; i++) {
		calls_tiny();
		jumps_to_tiny();
		jumps_away("7");
		may_stall(i == TURNS / 2 ? microseconds : 0, dies && i == TURNS / 2);
	}
}

// The flusher learns between the phases.
UNTRACED static void *phases(void *unused)
{
	for (int i = 0; i < PHASES; i++) {
		phase(0, false);
		rec_flush();
	}
	return unused;
}

UNTRACED static void one_thread(void)
{
	phases(NULL);
}

UNTRACED static void four_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, phases, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

UNTRACED static void then_fork(void)
{
	phases(NULL);
	if (!fork())
		phases(NULL);
	wait(NULL);
}

UNTRACED static void then_stall(void)
{
	phases(NULL);
	phase(STALL_US, false);
}

// Goes on until the flusher has had many stalls to learn from, each too short to be sure of.
UNTRACED static void then_stall_often(void)
{
	phases(NULL);
	for (int i = 0; i < SHORT_STALLS; i++) {
		phase(SHORT_STALL_US, false);
		rec_flush();
	}
}

UNTRACED static void then_die(void)
{
	phases(NULL);
	phase(0, true);
}

UNTRACED static void handle(int unused)
{
	(void)unused;
	in_handler();
	signals++;
}

// Prints how many signals came.
UNTRACED static void under_signals(void)
{
	signal(SIGALRM, handle);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	phases(NULL);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", (int)signals);
}

UNTRACED int main(int argc, char **argv)
{
	SCENE(one_thread)
	SCENE(four_threads)
	SCENE(then_fork)
	SCENE(then_stall)
	SCENE(then_stall_often)
	SCENE(then_die)
	SCENE(under_signals)
	return 2;
}
