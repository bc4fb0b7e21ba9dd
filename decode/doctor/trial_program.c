// What `rectrace doctor` records. Prints the picoseconds that one event costs.
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// A round fits in the ring that the doctor asks for, so that no probe waits.
#define ROUNDS 40
#define SPANS 4096
#define SPIN_MAX 256

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t time_round(void)
{
	uint64_t start = now_ns();

	for (int i = 0; i < SPANS; i++)
		span_exit(span_enter("empty"));
	return now_ns() - start;
}

// Spans of many lengths, whose durations show the steps of the clock.
static void record_ramp(void)
{
	for (int i = 0; i < SPANS; i++) {
		SPAN_SCOPE("ramp");
		for (volatile int spins = i % SPIN_MAX; spins;)
			spins = spins - 1;
	}
}

int main(void)
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t time = time_round();

		best = time < best ? time : best;
		if (rec_flush())
			return EXIT_FAILURE;
	}
	record_ramp();
	return printf("%llu\n", (unsigned long long)best * 1000 / (2ull * SPANS)) < 0;
}
