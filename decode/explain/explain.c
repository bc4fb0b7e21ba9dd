#include "explain/explain.h"

#include "base/order.h"
#include "explain/handoffs.h"
#include "model/locks.h"

#define SLOW_FACTOR 2
#define ALIKE_FACTOR 10
#define STRETCHES_KEPT 2

enum role {
	ROLE_NONE,
	ROLE_SLOW,
	ROLE_TYPICAL,
	ROLE_COUNT,
};

// A stretch of one thread's time that has gone to a cause.
struct stretch {
	GArray *causes; // NULL if it went to none
	uint32_t path;
	bool slow;
	uint64_t time;
};

// Where one thread is.
struct position {
	uint32_t path;
	uint32_t depth;   // of the wanted call that is open, or 0
	enum role role;   // of that call
	uint64_t end;     // likewise
	uint64_t charged; // the time of its last event
	bool suspended;

	const struct instance *slow; // that call, if it is a slow one
	uint64_t own;                // its time so far, less that of waiting for other threads
	struct crowd *crowd;         // that it is in, or NULL
	uint64_t blocked; // the part of that crowd's `blocked` that is not its own, or is past
	struct stretch recent[STRETCHES_KEPT]; // the latest first
};

// The calls with a role that wait for one lock. They are charged together, so that no event has to
// visit each of them.
struct crowd {
	const struct lock *lock;
	const struct name *name;
	uint64_t calls[ROLE_COUNT];
	uint64_t charged; // up to this time
	uint64_t blocked; // the time so far in which the lock was held
};

struct explainer {
	struct explanation *result;
	const struct query *query;
	const bool *wanted;
	uint64_t lead_own;  // position.own of result->lead
	GHashTable *slow;   // struct instance, by thread and id
	GHashTable *givers; // those of them that made a link
	uint32_t low, high; // the histogram's buckets that count as typical
	uint32_t recorder;  // the path that stands for the recorder's own waits
	struct locks *locks;
	struct handoffs *handoffs;
	struct verdicts *verdicts;
	struct position *positions; // by thread index
	GHashTable *by_lock;        // struct crowd
	// By thread or lock: the set of locks whose crowds its events may affect.
	GHashTable *watchers;
};

static void choose_calls(struct explainer *explainer, const struct instances *instances, bool alike)
{
	const struct histogram *histogram = &instances->tally.histogram;
	uint64_t median = tally_measure(&instances->tally, MEASURE_P50);
	uint64_t least = alike ? instance_duration(instances->longest->pdata[0]) / ALIKE_FACTOR : 0;

	for (unsigned i = 0; i < instances->longest->len; i++) {
		const struct instance *call = instances->longest->pdata[i];
		uint64_t time = instance_duration(call);

		if (i && time / SLOW_FACTOR <= median && !call->has_fired)
			continue;
		if (time < least && !call->has_fired)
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

static struct cause *cause_at(GArray *causes, uint32_t path)
{
	if (causes->len <= path)
		g_array_set_size(causes, path + 1);
	return &g_array_index(causes, struct cause, path);
}

static struct charge *charge_at(GArray *causes, uint32_t path, bool slow)
{
	return slow ? &cause_at(causes, path)->slow : &cause_at(causes, path)->typical;
}

static void charge_blocked(struct explainer *explainer, const struct crowd *crowd, enum role role,
			   const struct lock_use *culprit, uint64_t time)
{
	GArray *causes = explainer->result->causes;
	uint32_t path = explainer->positions[culprit->thread->index].path;
	struct charge *charge = charge_at(causes, path, role == ROLE_SLOW);

	charge->times.total += time;
	charge->blocked += time;
	if (role == ROLE_SLOW && time) {
		cause_at(causes, path)->lock = crowd->name;
		cause_at(causes, path)->held =
			culprit->lock == crowd->lock ? crowd->name : culprit->name;
	}
}

static void charge_crowd(struct explainer *explainer, struct crowd *crowd, uint64_t now)
{
	const struct lock_use *hold = lock_oldest_hold(crowd->lock);
	uint64_t time = now - crowd->charged, calls[ROLE_COUNT];

	crowd->charged = now;
	if (!time || !hold)
		return;

	const struct lock_use *last = locks_last_blocker(explainer->locks, hold->thread) ?: hold;
	// These two may be in the crowd themselves, and then do not wait for whom the rest do.
	const struct thread *apart[] = { last->thread, hold->thread };

	memcpy(calls, crowd->calls, sizeof(calls));
	for (int i = 0; i < 1 + (apart[0] != apart[1]); i++) {
		struct position *position = &explainer->positions[apart[i]->index];

		if (position->crowd != crowd)
			continue;
		const struct lock_use *culprit = locks_last_blocker(explainer->locks, apart[i]);

		calls[position->role]--;
		if (!culprit || culprit->thread == apart[i])
			position->blocked += time;
		else
			charge_blocked(explainer, crowd, position->role, culprit, time);
	}
	crowd->blocked += time;
	for (enum role role = ROLE_SLOW; role < ROLE_COUNT; role++)
		charge_blocked(explainer, crowd, role, last, time * calls[role]);
}

static void watch(struct explainer *explainer, const void *subject, const struct lock *lock)
{
	GHashTable *locks = g_hash_table_lookup(explainer->watchers, subject);

	if (!locks) {
		locks = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(explainer->watchers, (void *)subject, locks);
	}
	g_hash_table_add(locks, (void *)lock);
}

// Has the crowd of @lock, if there still is one, watch all that charge_crowd() looks at.
static void watch_chain(void *lock, G_GNUC_UNUSED void *same, void *data)
{
	struct explainer *explainer = data;
	const struct crowd *crowd = g_hash_table_lookup(explainer->by_lock, lock);

	if (!crowd)
		return;
	const struct lock_use *hold = lock_oldest_hold(crowd->lock);

	watch(explainer, lock, lock);
	for (int i = 0; hold && i <= 2 * LOCK_CHAIN_MAX; i++) {
		const struct lock_use *wait = &explainer->locks->waits[hold->thread->index];

		watch(explainer, hold->thread, lock);
		if (wait->lock)
			watch(explainer, wait->lock, lock);
		hold = lock_blocker(wait);
	}
}

// Return: with @forget, the watchers of @subject, which the caller then owns; or NULL.
static GHashTable *charge_watchers(struct explainer *explainer, const void *subject, uint64_t now,
				   bool forget)
{
	GHashTable *locks = g_hash_table_lookup(explainer->watchers, subject);
	GHashTableIter iter;
	void *lock;

	if (!locks)
		return NULL;
	for (g_hash_table_iter_init(&iter, locks); g_hash_table_iter_next(&iter, &lock, NULL);) {
		struct crowd *crowd = g_hash_table_lookup(explainer->by_lock, lock);

		if (crowd)
			charge_crowd(explainer, crowd, now);
	}
	return forget && g_hash_table_steal(explainer->watchers, subject) ? locks : NULL;
}

static void join_crowd(struct explainer *explainer, const struct lock_use *wait, uint64_t now)
{
	struct position *position = &explainer->positions[wait->thread->index];
	struct crowd *crowd = g_hash_table_lookup(explainer->by_lock, wait->lock);

	if (!crowd) {
		crowd = g_new(struct crowd, 1);
		*crowd = (struct crowd){ wait->lock, wait->name, .charged = now };
		g_hash_table_insert(explainer->by_lock, wait->lock, crowd);
		watch_chain(wait->lock, NULL, explainer);
	}
	charge_crowd(explainer, crowd, now);
	crowd->calls[position->role]++;
	position->crowd = crowd;
	position->blocked = crowd->blocked;
}

// Return: for how long the thread was blocked since it joined.
static uint64_t leave_crowd(struct explainer *explainer, struct position *position)
{
	struct crowd *crowd = g_steal_pointer(&position->crowd);

	if (!crowd)
		return 0;
	uint64_t blocked = crowd->blocked - position->blocked;

	crowd->calls[position->role]--;
	if (!crowd->calls[ROLE_SLOW] && !crowd->calls[ROLE_TYPICAL])
		g_hash_table_remove(explainer->by_lock, crowd->lock);
	return blocked;
}

static void charge_stretch(const struct position *position, struct stretch stretch)
{
	struct charge *charge = charge_at(stretch.causes, stretch.path, stretch.slow);

	charge->times.total += stretch.time;
	charge->times.suspended += position->suspended ? stretch.time : 0;
}

// Charges the @time since its last event to the thread's own call. Return: the part that it was not
// blocked.
static struct stretch charge_call(struct explainer *explainer, struct position *position,
				  uint64_t time)
{
	struct explanation *result = explainer->result;
	struct stretch own = { result->causes, position->path, position->role == ROLE_SLOW,
			       time - leave_crowd(explainer, position) };

	(own.slow ? &result->slow : &result->typical)->time += time;
	charge_stretch(position, own);
	position->own += own.time;
	if (own.slow && position->own > explainer->lead_own) {
		explainer->lead_own = position->own;
		result->lead = position->slow;
	}
	return own;
}

static struct stretch charge_handoff(struct explainer *explainer, const struct event *event,
				     const struct position *position)
{
	const struct handoff own = { event->thread, position->end, position->path,
				     position->role == ROLE_SLOW };
	struct handoff ran;
	uint64_t time =
		handoffs_take(explainer->handoffs, event, position->role ? &own : NULL, &ran);
	struct stretch stretch = { explainer->result->handed, ran.path, ran.slow, time };

	if (time)
		charge_stretch(position, stretch);
	return stretch;
}

static void charge_until(struct explainer *explainer, const struct event *event,
			 struct position *position)
{
	struct stretch stretch = { .time = event->time - position->charged }, handed = { 0 };

	position->charged = event->time;
	if (position->role)
		stretch = charge_call(explainer, position, stretch.time);
	// Without a shared clock, nothing tells what ran while a call was open.
	if (!explainer->query->run->logical)
		handed = charge_handoff(explainer, event, position);
	if (!stretch.time || position->suspended)
		return;
	memmove(position->recent + 1, position->recent, sizeof(position->recent) - sizeof(stretch));
	position->recent[0] = !position->role && handed.time ? handed : stretch;
}

// The mark of a wait comes just after the event that was held up, so the wait lies on both sides of
// that event.
static void charge_recorder(struct explainer *explainer, struct position *position, uint64_t waited)
{
	for (struct stretch *at = position->recent; at < position->recent + STRETCHES_KEPT; at++) {
		uint64_t time = min_u64(waited, at->time);

		waited -= time;
		at->time -= time;
		if (!at->causes)
			continue;
		charge_at(at->causes, at->path, at->slow)->times.total -= time;
		charge_at(at->causes, explainer->recorder, at->slow)->times.total += time;
	}
}

// frame->user is the path that the thread goes back to at the exit.
static void take_enter(struct explainer *explainer, const struct event *event,
		       struct position *position)
{
	struct frame *frame = &event->stack[event->depth - 1];
	struct explanation *result = explainer->result;

	frame->user = position->path;
	if (!position->depth && frame_is_wanted(frame, explainer->wanted)) {
		// Paths start at the wanted call, so that calls from anywhere compare.
		position->path = PATH_ROOT;
		if (query_selects(explainer->query, event)) {
			position->depth = event->depth;
			position->role = role_of(explainer, event, &position->slow);
			position->own = 0;
			position->end = frame->end;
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
	if (kind == MARK_WAIT)
		charge_recorder(explainer, position, mark_number(&event->mark));
	if (kind == MARK_LINK_MADE && position->role == ROLE_SLOW)
		g_hash_table_add(explainer->givers, (void *)position->slow);
	// Without a shared clock, nothing tells where the holder was.
	if (mark_is_about_lock(kind) && !explainer->query->run->logical)
		locks_take(explainer->locks, event, &ended);
}

// A thread is out of its crowd while one of its own events is taken.
static void follow_threads(struct explainer *explainer, struct replay *replay)
{
	for (const struct event *event; (event = replay_next(replay));) {
		const struct lock_use *wait = &explainer->locks->waits[event->thread->index];
		struct position *position = &explainer->positions[event->thread->index];
		bool locks = event->kind == EVENT_MARK && mark_is_about_lock(event->mark.kind);
		// The chains that this event may change are watched anew after it.
		g_autoptr(GHashTable) of_thread =
			charge_watchers(explainer, event->thread, event->time, locks || wait->lock);
		g_autoptr(GHashTable) of_lock =
			locks ? charge_watchers(explainer, locks_find(explainer->locks, event),
						event->time, true)
			      : NULL;

		verdicts_take(explainer->verdicts, event,
			      (struct whereabouts){
				      position->path, position->role ? position->slow : NULL,
				      position->role == ROLE_TYPICAL, position->suspended });
		if (position->crowd)
			charge_crowd(explainer, position->crowd, event->time);
		charge_until(explainer, event, position);
		if (event->kind == EVENT_ENTER)
			take_enter(explainer, event, position);
		else if (event->kind == EVENT_EXIT)
			take_exit(explainer, event, position);
		else
			take_mark(explainer, event, position);
		verdicts_move(explainer->verdicts, event->thread, position->path);
		if (of_thread)
			g_hash_table_foreach(of_thread, watch_chain, explainer);
		if (of_lock)
			g_hash_table_foreach(of_lock, watch_chain, explainer);
		if (wait->lock && position->role)
			join_crowd(explainer, wait, event->time);
	}
}

// A path of one name, which no site has.
static uint32_t add_recorder_path(struct query *query, struct paths *paths)
{
	struct name *name = pool_new(query->pool, struct name, 1);
	struct site *site = pool_new(query->pool, struct site, 1);

	*name = (struct name){ .index = query->run->names->len,
			       .text = "(recorder)",
			       .shown = "(recorder)" };
	site->name = name;
	return paths_child(paths, PATH_ROOT, &(struct frame){ .site = site });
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
		.by_lock = pool_table(pool, g_hash_table_new_full(NULL, NULL, NULL, g_free)),
		.watchers =
			pool_table(pool, g_hash_table_new_full(NULL, NULL, NULL,
							       (GDestroyNotify)g_hash_table_unref)),
	};
	// The replay is of more than the selection.
	const struct anomalies counted = query->walker.anomalies;

	result->paths = paths_create_empty(query, 0);
	result->causes = pool_array(pool, struct cause);
	result->handed = pool_array(pool, struct cause);
	explainer.handoffs = handoffs_create(query, result->paths);
	explainer.recorder = add_recorder_path(query, result->paths);
	explainer.verdicts = verdicts_create(query, result->paths, explainer.locks);
	choose_calls(&explainer, instances, alike);
	follow_threads(&explainer, query_replay_in_context(query, true));
	query->walker.anomalies = counted;
	// Its paths may have any name.
	query->answer.estimated = query->answer.nameless = query->answer.time;
	query->answer.nameless_in = NULL;
	result->lead_hands_over = g_hash_table_contains(explainer.givers, result->lead);
	paths_flag_estimates(result->paths);
	result->verdicts = verdicts_finish(explainer.verdicts, instances, result->typical.calls);
	rank_causes(result, result->causes);
	rank_causes(result, result->handed);
	return paths_fit(result->paths, error) ? result : NULL;
}
