#include "export/collect/intervals.h"

#include "base/order.h"
#include "query/omissions.h"

struct intervals *intervals_create(struct query *query, uint64_t length)
{
	struct intervals *intervals = pool_new(query->pool, struct intervals, 1);
	const struct selection *selection = &query->selection;

	intervals->length = length;
	intervals->periods = pool_new(query->pool, struct period, query->run->traces->len);
	EACH_POINTER (const struct trace, trace, query->run->traces) {
		uint64_t start = max_u64(trace->start, selection->from);

		intervals->periods[trace->index] = (struct period){
			.trace = trace,
			.start = start,
			.first = start,
			.last = min_u64(trace->end, selection->to ?: UINT64_MAX),
			.kept = trace->forgotten_until,
			.holes = pool_array(query->pool, struct time_range),
		};
	}
	return intervals;
}

struct time_range intervals_at(const struct intervals *intervals, const struct period *period,
			       uint64_t time)
{
	// What happened at the very start belongs to the first interval.
	uint64_t before = time > period->start ? time - 1 : time;
	uint64_t into = period_real_time(period, before) % intervals->length;
	struct time_range interval = {
		.start = before - min_u64(into, before - period->start),
		.end = min_u64(before + (intervals->length - into), period->last),
	};

	// What the recorder has kept whole does not share an interval with what it has not.
	if (before >= period->kept)
		interval.start = max_u64(interval.start, period->kept);
	else
		interval.end = min_u64(interval.end, period->kept);
	return interval;
}

static void add_hole(struct period *period, uint64_t start, uint64_t end)
{
	g_array_append_vals(period->holes, &(struct time_range){ start, end }, 1);
}

// For a setting that leaves traffic out while its value is above @harmless.
static void add_holes_while_set(struct period *period, enum change_kind kind, uint64_t harmless)
{
	const struct change *since = NULL;

	EACH_ELEMENT (const struct change, change, period->trace->changes) {
		if (change->kind != kind)
			continue;
		if (since)
			add_hole(period, since->time, change->time);
		since = change->value > harmless ? change : NULL;
	}
	if (since)
		add_hole(period, since->time, UINT64_MAX);
}

static void add_holes_of_trace(struct period *period, const struct query *query)
{
	const struct trace *trace = period->trace;
	uint64_t first_event = UINT64_MAX;

	EACH_POINTER (const struct thread, thread, trace->threads) {
		uint64_t start = thread->first;

		first_event = min_u64(first_event, start);
		if (!query_has_thread(query, thread))
			continue;
		EACH_ELEMENT (const struct chunk_ref, chunk, thread->chunks) {
			if (chunk->lost)
				add_hole(period, start, trace_time(trace, chunk->end));
			start = trace_time(trace, chunk->end);
		}
	}
	EACH_ELEMENT (const struct change, change, trace->changes)
		if ((change->kind == CHANGE_FILTER || change->kind == CHANGE_LEVEL) &&
		    change->time > first_event)
			add_hole(period, change->time, change->time);
	add_holes_while_set(period, CHANGE_SAMPLE, 1);
	add_holes_while_set(period, CHANGE_PAUSE, 0);
	if (period->kept)
		add_hole(period, 0, period->kept);
	if (trace->state == TRACE_CUT || trace->ending.kind == ENDING_ROTATED)
		add_hole(period, trace->end, trace->end);
}

// Whether something is missing that no time can be put on.
static bool lacks_throughout(const struct query *query)
{
	// Each of these has a hole of its own, or is about other processes or later times.
	static const char *const placed[] = { "lost_in_gaps", "lost_marks", "cut", "running",
					      "children",     "files",      NULL };
	g_autoptr(GArray) omissions = query_omissions(query);

	EACH_ELEMENT (const struct omitted, omitted, omissions)
		if (!g_strv_contains(placed, omitted->cause))
			return true;
	return query->selection.spans || query->selection.min ||
	       (query->walker.anomalies.marks_lost && !query->run->lost);
}

void intervals_find_holes(struct intervals *intervals, struct query *query)
{
	bool throughout = lacks_throughout(query);

	for (unsigned i = 0; i < query->run->traces->len; i++) {
		struct period *period = &intervals->periods[i];

		if (throughout || period->trace->resumed_at)
			add_hole(period, 0, UINT64_MAX);
		else
			add_holes_of_trace(period, query);
		g_array_sort(period->holes, compare_u64_at);
	}
}

bool period_has_all_traffic(struct period *period, struct time_range interval)
{
	const struct time_range *holes = (void *)period->holes->data;

	while (period->holes_passed < period->holes->len &&
	       holes[period->holes_passed].start <= interval.end)
		period->holes_reach =
			max_u64(period->holes_reach, holes[period->holes_passed++].end);
	return period->holes_reach <= interval.start;
}
