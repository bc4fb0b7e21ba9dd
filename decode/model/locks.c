#include "model/locks.h"

// Past this, releases are evidently not recorded, and the oldest hold is forgotten.
#define HOLDS_MAX 4096

static void lock_destroy(void *data)
{
	struct lock *lock = data;

	g_array_unref(lock->holds);
	g_ptr_array_unref(lock->waiters);
	g_clear_pointer(&lock->user, g_array_unref);
	g_free(lock);
}

struct locks *locks_create(const struct query *query)
{
	struct locks *locks = pool_new(query->pool, struct locks, 1);

	locks->by_address = pool_table(query->pool, pairs_create(lock_destroy));
	locks->waits = pool_new(query->pool, struct lock_use, query->run->threads->len);
	return locks;
}

struct lock *locks_find(const struct locks *locks, const struct event *event)
{
	return pairs_find(locks->by_address, event->thread->trace->index,
			  mark_number(&event->mark));
}

static bool is_lock_function(const char *name)
{
	static const char *const prefixes[] = { "pthread_mutex_", "pthread_rwlock_",
						"pthread_cond_", "mtx_", "cnd_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

uint32_t lock_user_depth(const struct event *event)
{
	const struct site *site = event->depth ? event_frame(event)->site : NULL;

	return event->depth - (site && site->imported &&
			       mark_lock_mode(&event->mark) != LOCK_BY_HAND &&
			       is_lock_function(site->name->text));
}

static struct lock_use use_of(struct locks *locks, const struct event *event)
{
	struct lock *lock = pairs_get(locks->by_address, event->thread->trace->index,
				      mark_number(&event->mark), sizeof(*lock));
	uint32_t user_depth = lock_user_depth(event);

	if (!lock->holds) {
		lock->holds = g_array_new(false, false, sizeof(struct lock_use));
		lock->waiters = g_ptr_array_new();
	}
	lock->changed = event->time;
	return (struct lock_use){
		.thread = event->thread,
		.name = event->mark.site->name,
		.lock = lock,
		.since = event->time,
		.depth = event->depth,
		.span = user_depth ? event->stack[user_depth - 1].id : 0,
		.mode = mark_lock_mode(&event->mark),
	};
}

static void drop_if_idle(struct locks *locks, struct lock *lock)
{
	if (!lock->holds->len && !lock->waiters->len)
		g_hash_table_remove(locks->by_address, lock);
}

void locks_stop_waiting(struct locks *locks, const struct thread *thread)
{
	struct lock_use *wait = &locks->waits[thread->index];
	struct lock *lock = g_steal_pointer(&wait->lock);

	if (!lock)
		return;
	((struct lock_use *)lock->waiters->pdata[lock->waiters->len - 1])->place = wait->place;
	g_ptr_array_remove_index_fast(lock->waiters, wait->place);
	drop_if_idle(locks, lock);
}

static struct lock_use *hold_at(const struct lock *lock, unsigned at)
{
	return &g_array_index(lock->holds, struct lock_use, at);
}

static bool can_share(const struct lock_use *a, const struct lock_use *b)
{
	return a->mode == LOCK_SHARED && b->mode == LOCK_SHARED;
}

// The newest hold of @thread, or NULL.
static struct lock_use *own_hold(const struct lock *lock, const struct thread *thread)
{
	for (unsigned at = lock->holds->len; at--;)
		if (hold_at(lock, at)->thread == thread)
			return hold_at(lock, at);
	return NULL;
}

// Whether a hand-written mark only repeats one of --locks.
static bool is_repeat(enum lock_mode mode, const struct lock_use *own)
{
	return mode == LOCK_BY_HAND && own && own->mode != LOCK_BY_HAND;
}

// The owner of a robust mutex may have died, or a filter may have hidden a release.
static void note_stale_holds(const struct lock_use *taken)
{
	if (taken->mode == LOCK_BY_HAND || taken->thread->trace->run->logical)
		return;
	for (unsigned at = taken->lock->holds->len; at--;) {
		struct lock_use *hold = hold_at(taken->lock, at);

		if (hold->is_stale || can_share(hold, taken))
			break;
		hold->is_stale = hold->thread != taken->thread;
	}
}

static struct lock_use *take_acquire(struct locks *locks, const struct event *event,
				     struct lock_use *ended)
{
	struct lock_use hold = use_of(locks, event), *wait = &locks->waits[event->thread->index];
	GArray *holds = hold.lock->holds;

	if (is_repeat(hold.mode, own_hold(hold.lock, event->thread)))
		return NULL;
	// The wait may be a hand-written one.
	if (wait->lock == hold.lock && hold.mode != LOCK_BY_HAND)
		hold.name = wait->name;
	note_stale_holds(&hold);
	if (holds->len == HOLDS_MAX)
		g_array_remove_index(holds, 0);
	g_array_append_val(holds, hold);
	if (wait->lock == hold.lock) {
		*ended = *wait;
		locks_stop_waiting(locks, event->thread);
	}
	return hold_at(hold.lock, holds->len - 1);
}

// A thread that has no hold may be releasing a semaphore, and then the oldest hold ends. That is
// not done in a logical run, whose threads share no time. Return: that hold, or NULL.
static const struct lock_use *hold_of_another(const struct lock *lock, const struct event *event)
{
	const struct lock_use *hold = lock_oldest_hold(lock);

	return hold && hold->mode == mark_lock_mode(&event->mark) && hold->mode != LOCK_SHARED &&
			       !event->thread->trace->run->logical
		       ? hold
		       : NULL;
}

static void take_release(struct locks *locks, const struct event *event, struct lock_use *ended)
{
	struct lock *lock = locks_find(locks, event);

	if (!lock || !lock->holds->len)
		return;
	lock->changed = event->time;

	const struct lock_use *hold = own_hold(lock, event->thread) ?: hold_of_another(lock, event);

	if (!hold || is_repeat(mark_lock_mode(&event->mark), hold))
		return;
	*ended = *hold;
	g_array_remove_index(lock->holds, (unsigned)(hold - hold_at(lock, 0)));
	drop_if_idle(locks, lock);
}

static struct lock_use *take_wait(struct locks *locks, const struct event *event)
{
	struct lock_use *wait = &locks->waits[event->thread->index];
	const struct lock *lock = locks_find(locks, event);
	const struct name *given =
		lock && wait->lock == lock && mark_lock_mode(&event->mark) ? wait->name : NULL;

	locks_stop_waiting(locks, event->thread);
	*wait = use_of(locks, event);
	wait->name = given ? given : wait->name;
	wait->place = wait->lock->waiters->len;
	g_ptr_array_add(wait->lock->waiters, wait);
	return wait;
}

struct lock_use *locks_take(struct locks *locks, const struct event *event, struct lock_use *ended)
{
	*ended = (struct lock_use){ 0 };
	if (event->mark.kind == MARK_LOCK_WAIT)
		return take_wait(locks, event);
	if (event->mark.kind == MARK_LOCK_ACQUIRE)
		return take_acquire(locks, event, ended);
	if (event->mark.kind == MARK_LOCK_RELEASE) {
		take_release(locks, event, ended);
	} else if (locks_find(locks, event)) {
		locks_find(locks, event)->changed = event->time;
		locks_stop_waiting(locks, event->thread);
	}
	return NULL;
}

const struct lock_use *lock_oldest_hold(const struct lock *lock)
{
	EACH_ELEMENT (const struct lock_use, hold, lock->holds)
		if (!hold->is_stale)
			return hold;
	return NULL;
}

bool lock_keeps_out(const struct lock_use *hold, const struct lock_use *waiter)
{
	return hold->thread != waiter->thread && !hold->is_stale && !can_share(hold, waiter);
}

const struct lock_use *lock_blocker(const struct lock_use *waiter)
{
	if (!waiter->lock || waiter->thread->trace->run->logical)
		return NULL;
	EACH_ELEMENT (const struct lock_use, hold, waiter->lock->holds)
		if (lock_keeps_out(hold, waiter))
			return hold;
	return NULL;
}

const struct lock_use *locks_last_blocker(const struct locks *locks, const struct thread *thread)
{
	const struct lock_use *last = NULL, *hold;

	for (int i = 0; i < LOCK_CHAIN_MAX && (hold = lock_blocker(&locks->waits[thread->index]));
	     i++) {
		last = hold;
		thread = hold->thread;
	}
	return last;
}

// A silent thread may have been given a last chunk, with only a sample of REC_SCHED.
static uint64_t last_own_step(const struct thread *thread)
{
	size_t count = thread->chunks->len;

	if (count < 2 || !thread->trace->info.sched || thread_chunk(thread, count - 1)->events ||
	    thread_chunk(thread, count - 1)->steps != 1)
		return thread->last;
	return trace_time(thread->trace, thread_recorded_end(thread, count - 1));
}

bool lock_wait_lasts(const struct lock_use *wait)
{
	const struct thread *thread = wait->thread;

	return !thread->ended && (wait->since >= last_own_step(thread) ||
				  (wait->mode != LOCK_BY_HAND && !thread->lost));
}
