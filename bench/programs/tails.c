// usage: tails bare|spans TURNS
// Reads the counter once a turn, and prints percentiles of a turn's nanoseconds as JSON. With
// `spans`, a turn also holds a span, and another thread asks for snapshots.
#include <librec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "now.h"

#define TICKS_MAX (1 << 20)
#define SNAPSHOT_PERIOD_US 100000

static uint32_t turns_by_ticks[TICKS_MAX + 1];
static atomic_bool done;

static void *take_snapshots(void *unused)
{
	while (!done) {
		usleep(SNAPSHOT_PERIOD_US);
		rec_snapshot();
	}
	return unused;
}

static double percentile(uint64_t turns, double percent)
{
	size_t ticks = 0;

	for (uint64_t seen = 0; ticks < TICKS_MAX; ticks++) {
		seen += turns_by_ticks[ticks];
		if ((double)seen >= (double)turns * percent / 100)
			break;
	}
	return (double)ticks;
}

int main(int argc, char **argv)
{
	uint64_t turns = argc == 3 ? strtoull(argv[2], NULL, 10) : 0, most = 0;
	bool spans = turns && !strcmp(argv[1], "spans");
	pthread_t other;

	if (!turns || pthread_create(&other, NULL, take_snapshots, NULL))
		return 2;
	memset(turns_by_ticks, 0, sizeof(turns_by_ticks)); // takes its page faults now

	double began = now(CLOCK_MONOTONIC);
	uint64_t first = read_counter(), last = first;

	for (uint64_t i = 0; i < turns; i++) {
		if (spans)
			span_exit(span_enter("work"));

		uint64_t ticks = read_counter() - last;

		last += ticks;
		most = ticks > most ? ticks : most;
		turns_by_ticks[ticks < TICKS_MAX ? ticks : TICKS_MAX]++;
	}

	double ns = (now(CLOCK_MONOTONIC) - began) * 1e9 / (double)(last - first);

	done = true;
	pthread_join(other, NULL);
	printf("{\"p50\": %f, \"p99.9\": %f, \"p99.99\": %f, \"max\": %f}\n",
	       percentile(turns, 50) * ns, percentile(turns, 99.9) * ns,
	       percentile(turns, 99.99) * ns, (double)most * ns);
	return 0;
}
