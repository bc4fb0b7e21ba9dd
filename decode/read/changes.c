#include "read/changes.h"

// No event that @trace holds is earlier.
static uint64_t held_from(const struct trace *trace)
{
	uint64_t from = UINT64_MAX;

	EACH_POINTER (const struct thread, thread, trace->threads)
		if (thread->events)
			from = min_u64(from, thread->first);
	return from;
}

void changes_mark_muted(const struct trace *trace)
{
	g_autoptr(GHashTable) back = g_hash_table_new(NULL, NULL);
	uint64_t from = held_from(trace);

	for (unsigned i = trace->changes->len; i--;) {
		const struct change *change = &g_array_index(trace->changes, struct change, i);

		if (change->kind == CHANGE_UNMUTE && change->time < from)
			g_hash_table_add(back, (void *)change->site);
		if (change->kind == CHANGE_MUTE && change->site &&
		    !g_hash_table_contains(back, change->site))
			change->site->name->muted = true;
	}
}

// The events in the chunks that lie between the two times.
static uint64_t count_events(const struct trace *trace, uint64_t from, uint64_t to)
{
	uint64_t events = 0;

	EACH_POINTER (const struct thread, thread, trace->threads) {
		size_t low = 0, high = thread->chunks->len;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (trace_time(trace, thread_chunk(thread, middle)->end) < from)
				low = middle + 1;
			else
				high = middle;
		}
		for (; low < thread->chunks->len &&
		       trace_time(trace, thread_chunk(thread, low)->end) < to;
		     low++)
			events += thread_chunk(thread, low)->events;
	}
	return events;
}

void changes_weigh_timing(struct trace *trace)
{
	uint64_t since = UINT64_MAX, timed = 0;

	EACH_ELEMENT (const struct change, change, trace->changes) {
		if (change->kind != CHANGE_TIMING)
			continue;
		if (since != UINT64_MAX)
			timed += count_events(trace, since, max_u64(since, change->time));
		since = change->value ? UINT64_MAX : change->time;
	}
	if (since != UINT64_MAX)
		timed += count_events(trace, since, UINT64_MAX);
	trace->timed_share = timed ? MIN((double)timed / (double)trace->events, 1) : 0;
	trace->is_all_timed = since != UINT64_MAX && since <= held_from(trace);
}
