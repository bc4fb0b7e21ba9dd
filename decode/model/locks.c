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

static struct lock_use use_of(struct locks *locks, const struct event *event)
{
	struct lock *lock = pairs_get(locks->by_address, event->thread->trace->index,
				      mark_number(&event->mark), sizeof(*lock));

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
		.span = event->depth ? event_frame(event)->id : 0,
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

static struct lock_use *take_acquire(struct locks *locks, const struct event *event,
				     struct lock_use *ended)
{
	struct lock_use hold = use_of(locks, event), *wait = &locks->waits[event->thread->index];
	GArray *holds = hold.lock->holds;

	if (holds->len == HOLDS_MAX)
		g_array_remove_index(holds, 0);
	g_array_append_val(holds, hold);
	if (wait->lock == hold.lock) {
		*ended = *wait;
		locks_stop_waiting(locks, event->thread);
	}
	return &g_array_index(holds, struct lock_use, holds->len - 1);
}

// Ends the thread's newest hold. A thread that has none may be releasing a semaphore, and then the
// oldest hold ends. That is not done in a logical run, whose threads share no time.
static void take_release(struct locks *locks, const struct event *event, struct lock_use *ended)
{
	struct lock *lock = locks_find(locks, event);
	unsigned at = lock ? lock->holds->len : 0;

	if (!at)
		return;
	lock->changed = event->time;
	while (--at && g_array_index(lock->holds, struct lock_use, at).thread != event->thread)
		continue;

	const struct lock_use *hold = &g_array_index(lock->holds, struct lock_use, at);

	if (hold->thread != event->thread && event->thread->trace->run->logical)
		return;
	*ended = *hold;
	g_array_remove_index(lock->holds, at);
	drop_if_idle(locks, lock);
}

struct lock_use *locks_take(struct locks *locks, const struct event *event, struct lock_use *ended)
{
	struct lock_use *wait = &locks->waits[event->thread->index];

	*ended = (struct lock_use){ 0 };
	if (event->mark.kind == MARK_LOCK_ACQUIRE)
		return take_acquire(locks, event, ended);
	if (event->mark.kind == MARK_LOCK_RELEASE) {
		take_release(locks, event, ended);
		return NULL;
	}
	locks_stop_waiting(locks, event->thread);
	*wait = use_of(locks, event);
	wait->place = wait->lock->waiters->len;
	g_ptr_array_add(wait->lock->waiters, wait);
	return wait;
}

const struct lock_use *lock_blocker(const struct lock_use *waiter)
{
	if (!waiter->lock || waiter->thread->trace->run->logical)
		return NULL;
	EACH_ELEMENT (const struct lock_use, hold, waiter->lock->holds)
		if (hold->thread != waiter->thread)
			return hold;
	return NULL;
}
