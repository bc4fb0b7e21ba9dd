// Four threads record until the process is killed. After each event, a thread stores how many it
// has made in a counter that outlives it. Thread N records, inside the span "tN",
//	epoch-0 { 500 times a { b } }  epoch-1 { ... }  ...
#include "support.h"

#define THREADS 4
#define CALLS_IN_EPOCH 500
#define COUNTER_STRIDE 8

static _Atomic uint64_t *counters;

static void count(_Atomic uint64_t *events)
{
	atomic_store_explicit(events, atomic_load_explicit(events, memory_order_relaxed) + 1,
			      memory_order_release);
}

static void *run(void *index)
{
	_Atomic uint64_t *events = &counters[(uintptr_t)index * COUNTER_STRIDE];
	char name[32];

	snprintf(name, sizeof(name), "t%d", (int)(uintptr_t)index);
	rec_thread_name(name);
	span_enter_named(name);
	count(events);
	for (long number = 0;; number++) {
		snprintf(name, sizeof(name), "epoch-%ld", number);

		rec_span_t epoch = span_enter_named(name);

		count(events);
		for (int i = 0; i < CALLS_IN_EPOCH; i++) {
			rec_span_t a = span_enter("a");

			count(events);

			rec_span_t b = span_enter("b");

			count(events);
			span_exit(b);
			count(events);
			span_exit(a);
			count(events);
		}
		span_exit(epoch);
		count(events);
	}
	return NULL;
}

int main(void)
{
	alarm(120); // in case the test dies first
	counters = map_counters();
	CHECK(write(1, "ready\n", 6) == 6);
	run_threads(THREADS, run);
}
