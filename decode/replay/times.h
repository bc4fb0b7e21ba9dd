// The times of one span, or the sum over many. Frames, tallies, call paths and exported spans all
// hold this one structure, so a new share of a span's time is added here and in scan_clocks().
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What REC_SCHED adds. All zeroes without it.
struct shares {
	uint64_t sleeping;
	uint64_t runnable; // but waiting for a core
	uint64_t unknown;  // the trace does not say what the thread did
	uint64_t faults, major_faults;
};

struct times {
	uint64_t total;
	uint64_t self; // `total`, less that of the selected spans directly below
	// Shares of `total`:
	uint64_t suspended; // its task did not run
	struct shares sched;
	uint64_t self_away; // of `self`, what is in any of those shares
};

static inline void shares_add(struct shares *sum, struct shares more)
{
	sum->sleeping += more.sleeping;
	sum->runnable += more.runnable;
	sum->unknown += more.unknown;
	sum->faults += more.faults;
	sum->major_faults += more.major_faults;
}

static inline void shares_subtract(struct shares *sum, struct shares less)
{
	sum->sleeping -= less.sleeping;
	sum->runnable -= less.runnable;
	sum->unknown -= less.unknown;
	sum->faults -= less.faults;
	sum->major_faults -= less.major_faults;
}

static inline uint64_t shares_off(struct shares shares)
{
	return shares.sleeping + shares.runnable + shares.unknown;
}

static inline bool shares_are_any(struct shares shares)
{
	return shares_off(shares) || shares.faults;
}

static inline void times_add_shares(struct times *sum, struct times more)
{
	sum->suspended += more.suspended;
	shares_add(&sum->sched, more.sched);
}

static inline void times_subtract_shares(struct times *sum, struct times less)
{
	sum->suspended -= less.suspended;
	shares_subtract(&sum->sched, less.sched);
}

static inline void times_add(struct times *sum, struct times more)
{
	sum->total += more.total;
	sum->self += more.self;
	sum->self_away += more.self_away;
	times_add_shares(sum, more);
}

static inline uint64_t times_running(struct times times)
{
	return times.total - times.suspended;
}

static inline uint64_t times_away(struct times times)
{
	return times.suspended + shares_off(times.sched);
}

// For a frame whose shares are complete. @parent may be NULL.
static inline void times_close_away(struct times *frame, struct times *parent)
{
	frame->self_away += times_away(*frame);
	if (parent)
		parent->self_away -= times_away(*frame);
}

// These two mean processor time only in a run with REC_SCHED.
static inline uint64_t times_cpu(struct times times)
{
	return times.total > times_away(times) ? times.total - times_away(times) : 0;
}

static inline uint64_t times_self_cpu(struct times times)
{
	// A settled frame may have been away for less than its children seem to have been.
	if ((int64_t)times.self_away < 0)
		return times.self;
	return times.self > times.self_away ? times.self - times.self_away : 0;
}

// The time in the spans directly below. For an open frame, in those that have ended.
static inline uint64_t times_in_children(struct times times)
{
	return times.total - times.self;
}
