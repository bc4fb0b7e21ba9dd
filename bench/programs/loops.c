// usage: loops LOOP TURNS THREADS
// Runs a loop on each thread, and prints the time as JSON. A turn is two events, or two of whatever
// stands in for one. The time ends when the trace is complete in its file.
#include <librec.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "now.h"

#define KEEP(value) __asm__ __volatile__("" : : "r"(value) : "memory")
#define THREADS_MAX 1000

static void counter(uint64_t turns)
{
	for (; turns; turns--) {
		KEEP(read_counter());
		KEEP(read_counter());
	}
}

// The least that a ring takes: a store of the record, and one of the position. Nothing reads it.
static void store(uint64_t turns)
{
	static volatile uint64_t ring[1 << 17], write_pos;
	const size_t slots = sizeof(ring) / sizeof(*ring);

	for (uint64_t pos = 0; pos < 2 * turns;) {
		ring[pos % slots] = pos;
		write_pos = ++pos;
		ring[pos % slots] = pos;
		write_pos = ++pos;
	}
	KEEP(write_pos);
}

static void spans(uint64_t turns)
{
	for (; turns; turns--) {
		SPAN_SCOPE("work");
		KEEP(turns);
	}
}

static void attributes(uint64_t turns)
{
	for (; turns; turns--) {
		rec_span_t span = span_enter("work");

		span_attr(span, "turn", turns);
		span_exit(span);
	}
}

static void logs(uint64_t turns)
{
	for (; turns; turns--)
		rec_log(REC_INFO, "turn {} is in group {}", turns, turns % 8);
}

#define NAMED(n)                       \
	case n:                        \
		return span_enter(#n); \
	case (n) + 8:                  \
		return span_enter(#n "'")

static inline rec_span_t enter_one_of_16(uint64_t which)
{
	switch (which % 16) {
		NAMED(0);
		NAMED(1);
		NAMED(2);
		NAMED(3);
		NAMED(4);
		NAMED(5);
		NAMED(6);
		NAMED(7);
	}
	__builtin_unreachable();
}

// Names and nesting at random, which neither the branch predictor nor the codec can learn.
static void irregular(uint64_t turns)
{
	rec_span_t open[16];
	uint64_t state = 1;
	size_t depth = 0;

	for (; turns; turns--) {
		state = state * 6364136223846793005u + 1442695040888963407u;
		open[depth++] = enter_one_of_16(state >> 60);
		for (uint64_t exits = (state >> 58 & 3) + (depth == 16); exits && depth; exits--)
			span_exit(open[--depth]);
	}
	while (depth)
		span_exit(open[--depth]);
}

// A turn is a millisecond of sleep inside one span.
static void idle(uint64_t turns)
{
	SPAN_SCOPE("idle");

	usleep((useconds_t)turns * 1000);
}

static const struct loop {
	const char *name;
	void (*run)(uint64_t turns);
} loops[] = {
	{ "counter", counter },     { "store", store }, { "spans", spans },
	{ "irregular", irregular }, { "idle", idle },   { "attributes", attributes },
	{ "logs", logs },           { NULL, NULL },
};

static const struct loop *loop = loops;
static uint64_t turns_each;
static pthread_barrier_t start;

static void *work(void *unused)
{
	pthread_barrier_wait(&start);
	loop->run(turns_each);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t others[THREADS_MAX];
	unsigned long threads = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;

	while (threads && loop->name && strcmp(loop->name, argv[1]) != 0)
		loop++;
	if (!threads || threads > THREADS_MAX || !loop->name)
		return 2;
	turns_each = strtoull(argv[2], NULL, 10);
	pthread_barrier_init(&start, NULL, (unsigned)threads);
	for (size_t i = 1; i < threads; i++)
		if (pthread_create(&others[i], NULL, work, NULL))
			return 2;

	double wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID);

	work(NULL);
	for (size_t i = 1; i < threads; i++)
		pthread_join(others[i], NULL);

	double running_cpu = now(CLOCK_PROCESS_CPUTIME_ID) - cpu;

	if (rec_stop())
		return 2;
	wall = now(CLOCK_MONOTONIC) - wall;
	cpu = now(CLOCK_PROCESS_CPUTIME_ID) - cpu;
	printf("{\"wall\": %.9f, \"cpu\": %.9f, \"running_cpu\": %.9f}\n", wall, cpu, running_cpu);
	return 0;
}
