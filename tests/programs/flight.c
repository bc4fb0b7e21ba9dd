// A program that goes on for as long as it is told to, by lines on its standard input. It answers
// each with the number of requests so far. One thread sleeps inside "idle" all along.
//
//	work N		serve N requests	slow MS		serve one that takes this long
//	snapshot	ask for one from a signal handler	churn	run a thread to its end
//	spin		serve requests on another thread, until the end
//	skip MINUTES	serve one during which CLOCK_MONOTONIC moves on so far
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t requests;
static volatile sig_atomic_t snapshot_result;
static pthread_barrier_t started;
static atomic_bool done;
static atomic_long minutes_skipped;

// Takes the place of the C library's.
int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock == CLOCK_MONOTONIC)
		time->tv_sec += 60 * minutes_skipped;
	return result;
}

// Noise, so that the trace does not compress away.
static void add_noise(rec_span_t span, uint64_t seed)
{
	char noise[65] = "";

	for (size_t i = 0; i < sizeof(noise) - 1; i++) {
		seed = seed * 6364136223846793005u + 1442695040888963407u;
		noise[i] = (char)('0' + (seed >> 58));
	}
	span_attr(span, "noise", noise);
}

static void serve(uint64_t number, long sleep_ms, long skip_minutes)
{
	rec_span_t span = span_enter("request");

	span_attr(span, "number", number);
	add_noise(span, number);
	{
		SPAN_SCOPE_AT(REC_DEBUG, "query");

		if (sleep_ms)
			usleep((useconds_t)sleep_ms * 1000);
		minutes_skipped += skip_minutes;
	}
	span_exit(span);
}

static void *idle(void *unused)
{
	rec_thread_name("sleeper");
	SPAN_SCOPE("idle");
	pthread_barrier_wait(&started);
	pause();
	return unused;
}

static void *brief(void *unused)
{
	SPAN_SCOPE("brief");
	return unused;
}

static void *spin(void *unused)
{
	SPAN_SCOPE("spin");

	for (uint64_t number = 0; !done; number++)
		serve(number, 0, 0);
	return unused;
}

static void on_signal(int number)
{
	(void)number;
	snapshot_result =
		rec_snapshot(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe
}

int main(void)
{
	pthread_t thread, spinner = 0;
	char line[64];

	SPAN_SCOPE("main");
	pthread_barrier_init(&started, NULL, 2);
	if (signal(SIGUSR1, on_signal) == SIG_ERR || pthread_create(&thread, NULL, idle, NULL))
		abort();
	pthread_barrier_wait(&started);
	while (fgets(line, sizeof(line), stdin)) {
		long number = strtol(line + strcspn(line, " "), NULL, 10);

		if (!strncmp(line, "work", 4))
			while (number--)
				serve(++requests, 0, 0);
		else if (!strncmp(line, "slow", 4))
			serve(++requests, number, 0);
		else if (!strncmp(line, "skip", 4))
			serve(++requests, 0, number);
		else if (!strcmp(line, "spin\n"))
			pthread_create(&spinner, NULL, spin, NULL);
		else if (!strcmp(line, "churn\n") && !pthread_create(&thread, NULL, brief, NULL))
			pthread_join(thread, NULL);
		else if (!strcmp(line, "snapshot\n"))
			(void)raise(SIGUSR1);
		dprintf(STDOUT_FILENO, "%lld\n",
			snapshot_result ? snapshot_result : (long long)requests);
	}
	done = true;
	return spinner ? pthread_join(spinner, NULL) : EXIT_SUCCESS;
}
