#include "model/stacks.h"

#include "base/order.h"
#include "model/locks.h"
#include "replay/absences.h"

// Reads only a window of the thread. The walk supplies the frames that began earlier.
void stack_find(struct stack *stack, struct query *query, const struct thread *thread,
		const uint64_t *at)
{
	struct selection window = query->selection;
	const struct event *event;

	g_array_set_size(stack->frames, 0);
	stack->suspended = false;
	if (at && (*at < thread->first || *at > thread->trace->end))
		return;
	window.from = at ? min_u64(*at, thread->last) : thread->last;
	window.to = at ? max_u64(*at, 1) : 0;

	struct walk *walk = walk_create(&query->walker, thread, &window);

	while ((event = walk_next(walk)) && !(at && event->time > *at))
		if (event->kind == EVENT_EXIT &&
		    event_frame(event)->flags & (FRAME_OPEN | FRAME_LATER))
			break;
	stack->suspended = event && walk_is_suspended(walk);
	// The open frames of a thread that has exited end with it.
	if (event && (!at || !thread->ended || *at <= thread->last)) {
		for (uint32_t depth = event_depth_above(event); depth--;)
			g_array_append_val(stack->frames, event->stack[depth]);
		stack->now = at ? *at : event->time;
		if (!thread->trace->run->logical)
			stack->now = min_u64(stack->now, thread_open_until(thread));
	}
	walk_destroy(walk);
}

static unsigned state_hash(const void *state)
{
	return ((const struct thread_state *)state)->path;
}

static int state_equal(const void *a, const void *b)
{
	const struct thread_state *left = a, *right = b;

	return left->path == right->path && left->suspended == right->suspended &&
	       left->awaited == right->awaited && left->held == right->held;
}

GHashTable *thread_states_create(void)
{
	return g_hash_table_new_full(state_hash, state_equal, g_free, NULL);
}

// A thread's holds of one lock.
struct holds {
	struct pair key; // 0, and the address
	GSList *places;  // of GList in tracker.held, the newest first
};

// The state of a thread, as its events go by.
struct tracker {
	struct thread_state now;
	uint32_t wait_depth;
	GQueue held;            // struct name, the innermost last
	GHashTable *by_address; // struct holds
};

static void holds_destroy(void *holds)
{
	g_slist_free(((struct holds *)holds)->places);
	g_free(holds);
}

static void begin_hold(struct tracker *tracker, uint64_t address, const struct name *lock)
{
	struct holds *holds = pairs_get(tracker->by_address, 0, address, sizeof(*holds));

	g_queue_push_tail(&tracker->held, (void *)lock);
	holds->places = g_slist_prepend(holds->places, tracker->held.tail);
}

static void end_newest_hold(struct tracker *tracker, uint64_t address)
{
	struct holds *holds = pairs_find(tracker->by_address, 0, address);

	if (!holds)
		return;
	g_queue_delete_link(&tracker->held, holds->places->data);
	holds->places = g_slist_delete_link(holds->places, holds->places);
	if (!holds->places)
		g_hash_table_remove(tracker->by_address, holds);
}

static void tracker_take(struct tracker *tracker, const struct event *event)
{
	enum mark_kind kind = event->kind == EVENT_MARK ? event->mark.kind : 0;
	const struct name *lock = mark_is_about_lock(kind) ? event->mark.site->name : NULL;

	if (kind == MARK_SUSPEND || kind == MARK_RESUME)
		tracker->now.suspended = kind == MARK_SUSPEND;
	if (kind == MARK_LOCK_ACQUIRE || kind == MARK_LOCK_GIVE_UP ||
	    (event->kind == EVENT_EXIT && event->depth <= tracker->wait_depth))
		tracker->now.awaited = NULL;
	if (kind == MARK_LOCK_WAIT) {
		tracker->now.awaited = lock;
		tracker->wait_depth = event->depth;
	} else if (kind == MARK_LOCK_ACQUIRE) {
		begin_hold(tracker, mark_number(&event->mark), lock);
	} else if (kind == MARK_LOCK_RELEASE) {
		end_newest_hold(tracker, mark_number(&event->mark));
	}
	tracker->now.held = g_queue_peek_tail(&tracker->held);
}

static void add_state(GHashTable *states, struct thread_state key, uint64_t from, uint64_t to,
		      struct shares shares)
{
	if (to <= from)
		return;

	struct thread_state *state = g_hash_table_lookup(states, &key);

	if (!state) {
		state = g_memdup2(&key, sizeof(key));
		g_hash_table_add(states, state);
	}
	state->times.total += to - from;
	state->times.suspended += key.suspended ? to - from : 0;
	shares_add(&state->times.sched, shares);
}

static int by_time(const void *a, const void *b)
{
	const struct thread_state *left = a, *right = b;

	return compare_u64(right->times.total, left->times.total)
		       ?: compare_u64(left->path, right->path);
}

// A lock may have been taken before the span began, so the walk starts a chunk early. A lock that
// was taken earlier still is not seen.
GList *thread_states_find(GHashTable *states, struct query *query, const struct thread *thread,
			  const struct found_span *span, struct paths *paths)
{
	g_hash_table_remove_all(states);
	if (thread->first > span->end || (thread->ended && thread->last < span->start))
		return NULL;

	size_t chunk = thread_find_chunk(thread, span->start);
	const struct selection window = {
		.from = chunk > 1
				? trace_time(thread->trace, thread_recorded_end(thread, chunk - 1))
				: 0,
		.to = max_u64(span->end, 1)
	};
	uint64_t end = min_u64(span->end, thread->ended ? thread->last : thread->trace->end);
	uint64_t since = max_u64(window.from, thread->first);
	g_autoptr(GHashTable) by_address = pairs_create(holds_destroy);
	const struct oddities before = query->walker.anomalies.local;
	struct walk *walk = walk_create(&query->walker, thread, &window);
	struct tracker tracker = { .now.suspended = walk_is_suspended(walk),
				   .by_address = by_address };
	struct shares clocks = walk_clocks(walk);

	for (const struct event *event; (event = walk_next(walk));) {
		struct event after = *event;
		struct absence stretch = { .length = event->time - min_u64(event->time, since),
					   .shares = *event->clocks };
		uint64_t from = max_u64(since, span->start), to = min_u64(event->time, end);

		shares_subtract(&stretch.shares, clocks);
		clocks = *event->clocks;
		add_state(states, tracker.now, from, to,
			  absence_part(&stretch, to - min_u64(to, from)));
		since = event->time;
		if (since < span->start)
			query->walker.anomalies.local = before;
		after.depth -= event->kind == EVENT_EXIT;
		tracker.now.path = paths_locate(paths, &after);
		tracker_take(&tracker, event);
	}
	since = max_u64(since, span->start);
	add_state(states, tracker.now, since, end,
		  (struct shares){ .unknown = tracker.now.suspended ? 0 : end - since });
	walk_destroy(walk);
	g_queue_clear(&tracker.held);
	return g_list_sort(g_hash_table_get_keys(states), by_time);
}
