// The times of one span, or the sum over many. Frames, tallies, call paths and exported spans all
// hold this one structure, so a new share of a span's time is added here and in scan_clocks().
#pragma once

#include <stdint.h>

struct times {
	uint64_t total;
	uint64_t self; // `total`, less that of the selected spans directly below
	// Shares of `total`:
	uint64_t suspended; // its task did not run
};

static inline void times_add_shares(struct times *sum, struct times more)
{
	sum->suspended += more.suspended;
}

static inline void times_subtract_shares(struct times *sum, struct times less)
{
	sum->suspended -= less.suspended;
}

static inline void times_add(struct times *sum, struct times more)
{
	sum->total += more.total;
	sum->self += more.self;
	times_add_shares(sum, more);
}

static inline uint64_t times_running(struct times times)
{
	return times.total - times.suspended;
}

// The time in the spans directly below. For an open frame, in those that have ended.
static inline uint64_t times_in_children(struct times times)
{
	return times.total - times.self;
}
