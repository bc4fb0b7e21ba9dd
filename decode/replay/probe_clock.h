// A clock that runs only while one thread is in its probes, by their measured cost. An event's
// stamp is taken in the middle of its probe, so half of the cost falls on each side of it.
#pragma once

#include "replay/event.h"

// A coarse counter can make a slice shorter than its probes. The next slices pay the rest, up to
// this much.
#define PROBE_DEBT_MAX_PS 200000

struct probe_clock {
	struct probe_cost cost;
	uint64_t ns;      // what it reads
	uint64_t debt_ps; // what it has yet to run
	uint64_t last;    // the thread's time at the last event
};

// What @mark cost, if the recorder made it of its own accord: a value of --args, or a mark of
// --locks. Storing it counts as one event, of @event_ps.
static inline uint64_t probe_cost_of_mark(const struct mark *mark, uint64_t event_ps)
{
	if (mark->kind == MARK_ATTR)
		return mark->site->value_ps ? mark->site->value_ps + event_ps : 0;
	return mark_is_about_lock(mark->kind) && mark_lock_mode(mark) != LOCK_BY_HAND ? event_ps
										      : 0;
}

// Moves on to @event, by which the thread has run for @time.
static inline void probe_clock_take(struct probe_clock *clock, const struct event *event,
				    uint64_t time)
{
	bool is_mark = event->kind == EVENT_MARK;
	uint64_t cost = is_mark ? probe_cost_of_mark(&event->mark, clock->cost.stamped_ps)
				: probe_cost_of(clock->cost, event_frame(event)->site->name) / 2;
	uint64_t owed = clock->debt_ps + cost, paid = min_u64(owed / 1000, time - clock->last);

	clock->ns += paid;
	clock->debt_ps = owed - 1000 * paid;
	clock->last = time;
	if (!is_mark)
		clock->debt_ps = min_u64(clock->debt_ps, PROBE_DEBT_MAX_PS) + cost;
}
