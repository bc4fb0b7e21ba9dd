#include "model/explain.h"

#include "base/order.h"
#include "model/handoffs.h"
#include "model/locks.h"

#define SLOW_FACTOR 2
#define ALIKE_FACTOR 10
#define CHAIN_MAX 16 // holders that wait in turn; a deadlock is a chain with no end

enum role {
	ROLE_NONE,
	ROLE_SLOW,
	ROLE_TYPICAL,
};

// Where one thread is.
struct position {
	uint32_t path;
	uint32_t depth;   // of the wanted call that is open, or 0
	enum role role;   // of that call
	uint64_t end;     // likewise
	uint64_t charged; // up to this time
	bool suspended, listed;

	const struct instance *slow; // that call, if it is a slow one
	uint64_t own;                // its time so far, less that of waiting for other threads
};

struct explainer {
	struct explanation *result;
	const struct query *query;
	const bool *wanted;
	uint64_t lead_own;  // position.own of result->lead
	GHashTable *slow;   // struct instance, by thread and id
	GHashTable *givers; // those of them that made a link
	uint32_t low, high; // the histogram's buckets that count as typical
	struct locks *locks;
	struct handoffs *handoffs;
	struct position *positions; // by thread index
	GArray *waiting;            // indexes of the threads with a role that may be waiting
};

static void choose_calls(struct explainer *explainer, const struct instances *instances, bool alike)
{
	const struct histogram *histogram = &instances->tally.histogram;
	uint64_t median = tally_measure(&instances->tally, MEASURE_P50);
	uint64_t least = alike ? instance_duration(instances->longest->pdata[0]) / ALIKE_FACTOR : 0;

	for (unsigned i = 0; i < instances->longest->len; i++) {
		uint64_t time = instance_duration(instances->longest->pdata[i]);

		if (i && time / SLOW_FACTOR <= median)
			continue;
		if (time < least)
			explainer->result->dwarfed++;
		else
			g_hash_table_add(explainer->slow, instances->longest->pdata[i]);
	}
	explainer->low = histogram_bucket(histogram_quantile(histogram, 250));
	explainer->high = histogram_bucket(histogram_quantile(histogram, 750));
}

static enum role role_of(const struct explainer *explainer, const struct event *event,
			 const struct instance **slow)
{
	const struct frame *frame = &event->stack[event->depth - 1];
	uint32_t bucket = histogram_bucket(frame_duration(frame));

	*slow = pairs_find(explainer->slow, event->thread->index, frame->id);
	if (*slow)
		return ROLE_SLOW;
	if (frame->flags & FRAME_NOT_WHOLE || bucket < explainer->low || bucket > explainer->high)
		return ROLE_NONE;
	return ROLE_TYPICAL;
}

// The thread that @thread waits for in the end, or itself.
static uint32_t find_culprit(const struct explainer *explainer, uint32_t thread)
{
	const struct lock_use *hold;

	for (int i = 0; i < CHAIN_MAX && (hold = lock_blocker(&explainer->locks->waits[thread]));
	     i++)
		thread = hold->thread->index;
	return thread;
}

static struct cause *cause_at(GArray *causes, uint32_t path)
{
	if (causes->len <= path)
		g_array_set_size(causes, path + 1);
	return &g_array_index(causes, struct cause, path);
}

static void charge_until(struct explainer *explainer, uint32_t thread, uint64_t now)
{
	struct position *position = &explainer->positions[thread];
	uint32_t culprit = find_culprit(explainer, thread),
		 path = explainer->positions[culprit].path;
	uint64_t time = now - position->charged;
	struct cause *cause = cause_at(explainer->result->causes, path);
	bool slow = position->role == ROLE_SLOW;
	struct charge *charge = slow ? &cause->slow : &cause->typical;

	position->charged = now;
	(slow ? &explainer->result->slow : &explainer->result->typical)->time += time;
	charge->times.total += time;
	if (culprit != thread) {
		charge->blocked += time;
		if (slow)
			cause->lock = explainer->locks->waits[thread].name;
		return;
	}
	if (position->suspended)
		charge->times.suspended += time;
	position->own += time;
	if (slow && position->own > explainer->lead_own) {
		explainer->lead_own = position->own;
		explainer->result->lead = position->slow;
	}
}

// Any thread's event may move a holder on, so those who wait are brought up to date before each.
static void charge_waiting(struct explainer *explainer, uint64_t now)
{
	for (unsigned i = explainer->waiting->len; i--;) {
		uint32_t thread = g_array_index(explainer->waiting, uint32_t, i);

		if (explainer->locks->waits[thread].lock && explainer->positions[thread].role) {
			charge_until(explainer, thread, now);
		} else {
			explainer->positions[thread].listed = false;
			g_array_remove_index_fast(explainer->waiting, i);
		}
	}
}

static void charge_handoff(struct explainer *explainer, const struct event *event,
			   const struct position *position)
{
	const struct handoff own = { event->thread, position->end, position->path,
				     position->role == ROLE_SLOW };
	struct handoff ran;
	uint64_t time =
		handoffs_take(explainer->handoffs, event, position->role ? &own : NULL, &ran);

	if (!time)
		return;
	struct cause *cause = cause_at(explainer->result->handed, ran.path);
	struct charge *charge = ran.slow ? &cause->slow : &cause->typical;

	charge->times.total += time;
	charge->times.suspended += position->suspended ? time : 0;
}

// frame->user is the path that the thread goes back to at the exit.
static void take_enter(struct explainer *explainer, const struct event *event,
		       struct position *position)
{
	struct frame *frame = &event->stack[event->depth - 1];
	struct explanation *result = explainer->result;

	frame->user = position->path;
	if (!position->depth && explainer->wanted[frame->site->name->index]) {
		// Paths start at the wanted call, so that calls from anywhere compare.
		position->path = PATH_ROOT;
		if (query_selects(explainer->query, event)) {
			position->depth = event->depth;
			position->role = role_of(explainer, event, &position->slow);
			position->own = 0;
			position->end = frame->end;
			position->charged = event->time;
			result->slow.calls += position->role == ROLE_SLOW;
			result->typical.calls += position->role == ROLE_TYPICAL;
		}
	}
	position->path = paths_child(result->paths, position->path, frame);
}

static void take_exit(struct explainer *explainer, const struct event *event,
		      struct position *position)
{
	position->path = (uint32_t)event->stack[event->depth - 1].user;
	if (event->depth == position->depth) {
		position->depth = 0;
		position->role = ROLE_NONE;
	}
	// It has left the span in which it began to wait, so it gave up.
	if (event->depth <= explainer->locks->waits[event->thread->index].depth)
		locks_stop_waiting(explainer->locks, event->thread);
}

static void take_mark(struct explainer *explainer, const struct event *event,
		      struct position *position)
{
	enum mark_kind kind = event->mark.kind;
	struct lock_use ended;

	if (kind == MARK_SUSPEND || kind == MARK_RESUME)
		position->suspended = kind == MARK_SUSPEND;
	if (kind == MARK_LINK_MADE && position->role == ROLE_SLOW)
		g_hash_table_add(explainer->givers, (void *)position->slow);
	// Without a shared clock, nothing tells where the holder was.
	if (!mark_is_about_lock(kind) || explainer->query->run->logical)
		return;
	locks_take(explainer->locks, event, &ended);
	if (kind == MARK_LOCK_WAIT && position->role && !position->listed) {
		position->listed = true;
		g_array_append_val(explainer->waiting, event->thread->index);
	}
}

static void follow_threads(struct explainer *explainer, struct replay *replay)
{
	for (const struct event *event; (event = replay_next(replay));) {
		struct position *position = &explainer->positions[event->thread->index];

		charge_waiting(explainer, event->time);
		if (position->role)
			charge_until(explainer, event->thread->index, event->time);
		// Without a shared clock, nothing tells what ran while a call was open.
		if (!explainer->query->run->logical)
			charge_handoff(explainer, event, position);
		if (event->kind == EVENT_ENTER)
			take_enter(explainer, event, position);
		else if (event->kind == EVENT_EXIT)
			take_exit(explainer, event, position);
		else
			take_mark(explainer, event, position);
	}
}

static int by_extra(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;

	return compare_u64(right->extra, left->extra);
}

static void rank_causes(const struct explanation *result, GArray *causes)
{
	unsigned kept = 0;

	for (uint32_t path = 0; path < causes->len; path++) {
		struct cause cause = g_array_index(causes, struct cause, path);
		uint64_t slow = group_mean(&result->slow, cause.slow.times.total);

		cause.path = path;
		cause.extra = slow - min_u64(slow, group_mean(&result->typical,
							      cause.typical.times.total));
		if (cause.extra)
			g_array_index(causes, struct cause, kept++) = cause;
	}
	g_array_set_size(causes, kept);
	g_array_sort(causes, by_extra);
}

struct explanation *explanation_create(struct query *query, const bool *wanted,
				       const struct instances *instances, bool alike,
				       GError **error)
{
	struct pool *pool = query->pool;
	struct explanation *result = pool_new(pool, struct explanation, 1);
	struct explainer explainer = {
		.result = result,
		.query = query,
		.wanted = wanted,
		.slow = pool_table(pool, pairs_create(NULL)),
		.givers = pool_table(pool, g_hash_table_new(NULL, NULL)),
		.locks = locks_create(query),
		.positions = pool_new(pool, struct position, query->run->threads->len),
		.waiting = pool_array(pool, uint32_t),
	};

	result->paths = paths_create_empty(query, 0);
	result->causes = pool_array(pool, struct cause);
	result->handed = pool_array(pool, struct cause);
	explainer.handoffs = handoffs_create(query, result->paths);
	choose_calls(&explainer, instances, alike);
	follow_threads(&explainer, query_replay_in_context(query, true));
	result->lead_hands_over = g_hash_table_contains(explainer.givers, result->lead);
	rank_causes(result, result->causes);
	rank_causes(result, result->handed);
	return paths_fit(result->paths, error) ? result : NULL;
}
