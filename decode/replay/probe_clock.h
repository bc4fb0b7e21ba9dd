// A clock that runs only while one thread is in its probes, by their measured cost. An event's
// stamp is taken in the middle of its probe, so half of the cost falls on each side of it.
#pragma once

#include "read/run.h"

// A coarse counter can make a slice shorter than its probes. The next slices pay the rest, up to
// this much.
#define PROBE_DEBT_MAX_PS 200000

struct probe_clock {
	struct probe_cost cost;
	uint64_t ns;      // what it reads
	uint64_t debt_ps; // what it has yet to run
	uint64_t last;    // the thread's time at the last event
};

// Moves on to an event of @name, by which the thread has run for @time.
static inline void probe_clock_tick(struct probe_clock *clock, const struct name *name,
				    uint64_t time)
{
	uint64_t half = probe_cost_of(clock->cost, name) / 2, owed = clock->debt_ps + half;
	uint64_t paid = min_u64(owed / 1000, time - clock->last);

	clock->ns += paid;
	clock->debt_ps = min_u64(owed - 1000 * paid, PROBE_DEBT_MAX_PS) + half;
	clock->last = time;
}
