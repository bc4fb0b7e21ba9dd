// The time that metrics stand for. Each process has a period, which is cut into intervals where
// the wall clock is a multiple of their length. All times are the run's.
#pragma once

#include "query/query.h"

struct period {
	const struct trace *trace;
	uint64_t start;       // of its first interval
	uint64_t first, last; // of the events that count, both included; none if `first` is greater
	uint64_t kept;        // the recorder has forgotten events up to this time, or 0
	bool resumed;         // it follows an earlier export's period, or a later one may follow it
	bool goes_on;         // and the process may have done more than the trace has
	// Set by intervals_find_holes():
	GArray *holes; // struct time_range, by start: where the trace lacks some of the traffic
	unsigned holes_passed;
	uint64_t holes_reach;
};

// It holds what happened after `start`, up to and including `end`.
struct time_range {
	uint64_t start, end;
};

struct intervals {
	uint64_t length;
	struct period *periods; // by trace index
};

// The periods are what the window selects. They last as long as @query.
struct intervals *intervals_create(struct query *query, uint64_t length);

// @time is from period->first to period->last.
struct time_range intervals_at(const struct intervals *intervals, const struct period *period,
			       uint64_t time);

// Nanoseconds since 1970, as spans have them.
static inline uint64_t period_real_time(const struct period *period, uint64_t time)
{
	return period->trace->info.start_real_ns + (time - period->trace->start);
}

// Call it after the replay, which finds damage.
void intervals_find_holes(struct intervals *intervals, struct query *query);

// Whether @interval has all the traffic of its process. Ask in order of time.
bool period_has_all_traffic(struct period *period, struct time_range interval);
