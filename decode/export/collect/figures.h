// The figures of each name, for each interval of each process. They count calls as a profile does.
#pragma once

#include "base/pairs.h"
#include "export/collect/intervals.h"
#include "model/histogram.h"

struct figures {
	struct pair key;
	struct period *period;
	const struct name *name;
	struct time_range interval;
	bool all_traffic;

	// Of a span or a function. A call counts where it ends, and an error where it is set.
	uint64_t calls, errors;
	uint64_t whole, sum, min, max; // of the calls with both ends
	struct histogram histogram;    // of those, by exponential_bucket()

	// Of a counter: its last value.
	bool is_counter;
	struct value value;
	uint64_t value_time;
};

// Replays the selection. Return: struct figures, by process, interval and name. They last as long
// as @query.
GPtrArray *figures_gather(struct query *query, struct intervals *intervals);

// Adds to each of @list those before it in its series, for cumulative temporality.
void figures_accumulate(GPtrArray *list, const struct run *run);

// The metrics of a name.
enum metric {
	METRIC_DURATION,
	METRIC_CALLS,
	METRIC_ERRORS,
	METRIC_COUNTER,
};

// Whether @figures give a point of @metric.
static inline bool figures_have(const struct figures *figures, enum metric metric)
{
	return (const bool[]){ figures->whole, figures->calls, figures->errors,
			       figures->is_counter }[metric];
}
