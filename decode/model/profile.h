// Figures for each name of a run, threads merged. Inherited frames add nothing to them.
#pragma once

#include "model/histogram.h"
#include "query/measure.h"
#include "query/query.h"

struct tally {
	uint16_t *pending;     // while it is counted: whole calls yet to be added, by duration
	uint32_t pending_size; // 0 unless the name is busy
	uint32_t depth;        // of the calls open now
	struct times times;    // `total` counts a recursion once
	uint64_t event_ps;     // the cost of one of its events; at least 1
	uint64_t gives, given; // while it is counted: bits for its callers, and from its callees
	uint64_t children;     // the cost of the calls made directly, summed
	uint64_t probes;       // that of the events within `total`, summed
	uint64_t whole, whole_time; // calls with both ends, and their durations summed
	uint64_t min, max;
	struct histogram histogram;
	uint32_t flags;   // enum frame_flag, of any of its calls
	uint64_t partial; // calls that are not whole
	uint64_t earlier; // those of them that began earlier, and are not open
	uint64_t open, unwound;
	uint64_t errors; // calls with an error status
};

struct profile {
	const struct run *run;
	struct tally *tallies; // by name index
	uint64_t spent;        // the cost of all events
	unsigned busy_names;
	struct probe_cost cost;
	bool has_probes; // that cost is known, and is part of the times
};

// Replays the selection.
struct profile *profile_create(struct query *query);

// Counts @calls whole calls, at least one, in the figures from MEASURE_MIN on.
static inline void tally_add_duration(struct tally *tally, uint64_t duration, uint64_t calls)
{
	tally->min = tally->whole ? min_u64(tally->min, duration) : duration;
	tally->max = max_u64(tally->max, duration);
	tally->whole += calls;
	tally->whole_time += duration * calls;
	histogram_add(&tally->histogram, duration, calls);
}

// An unwound frame's end is inferred, but it did end there or shortly before.
#define FRAME_NOT_WHOLE ((FRAME_NO_ENTER | FRAME_NO_EXIT | FRAME_CLOCK_JUMP) & ~FRAME_UNWOUND)

static inline bool tally_is_used(const struct tally *tally)
{
	return tally->whole || tally->flags;
}

static inline bool tally_knows(const struct tally *tally, enum measure measure)
{
	return measure < MEASURE_MIN || tally->whole;
}

// Whether @measure is an estimate, given the result of estimate_flags().
static inline bool measure_is_estimated(enum measure measure, uint32_t estimates)
{
	return measure == MEASURE_SELF ? estimates
				       : measure != MEASURE_CALLS && estimates & FRAME_ESTIMATED;
}

// Why it is, and what to do about that.
const char *estimate_reason(uint32_t estimates);

// 0 if it is not known.
uint64_t tally_measure(const struct tally *tally, enum measure measure);

// An estimate of how much of MEASURE_TOTAL or MEASURE_SELF the probes took.
uint64_t tally_probe_time(const struct tally *tally, enum measure measure);
