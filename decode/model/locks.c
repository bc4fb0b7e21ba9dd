#include "model/locks.h"

// Past this, releases are evidently not recorded, and the oldest hold is forgotten.
#define HOLDS_MAX 4096

static unsigned lock_hash(const void *lock)
{
	return (unsigned)(((const struct lock *)lock)->address * 0x9e3779b97f4a7c15 >> 32);
}

static int lock_equal(const void *a, const void *b)
{
	const struct lock *left = a, *right = b;

	return left->address == right->address && left->trace == right->trace;
}

static void lock_destroy(void *data)
{
	struct lock *lock = data;

	g_array_unref(lock->holds);
	g_ptr_array_unref(lock->waiters);
	g_free(lock);
}

struct locks *locks_create(const struct run *run)
{
	struct locks *locks = g_new(struct locks, 1);

	locks->by_address = g_hash_table_new_full(lock_hash, lock_equal, lock_destroy, NULL);
	locks->waits = g_new0(struct lock_use, run->threads->len);
	return locks;
}

void locks_destroy(struct locks *locks)
{
	g_hash_table_unref(locks->by_address);
	g_free(locks->waits);
	g_free(locks);
}

uint64_t lock_address(const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);

	return value_next_uint(&values);
}

static struct lock lock_key(const struct event *event)
{
	return (struct lock){ event->thread->trace, lock_address(event) };
}

struct lock *locks_find(const struct locks *locks, const struct event *event)
{
	struct lock key = lock_key(event);

	return g_hash_table_lookup(locks->by_address, &key);
}

static struct lock_use use_of(struct locks *locks, const struct event *event)
{
	struct lock *lock = locks_find(locks, event);

	if (!lock) {
		lock = g_new(struct lock, 1);
		*lock = lock_key(event);
		lock->holds = g_array_new(false, false, sizeof(struct lock_use));
		lock->waiters = g_ptr_array_new();
		g_hash_table_add(locks->by_address, lock);
	}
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
	g_ptr_array_remove_fast(lock->waiters, wait);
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

// Ends the thread's newest hold. A semaphore may be released by a thread that has none, and then
// the oldest ends; but not without a clock that the threads share.
static void take_release(struct locks *locks, const struct event *event, struct lock_use *ended)
{
	struct lock *lock = locks_find(locks, event);
	unsigned at = lock ? lock->holds->len : 0;

	if (!at)
		return;
	while (--at && g_array_index(lock->holds, struct lock_use, at).thread != event->thread)
		continue;

	const struct lock_use *hold = &g_array_index(lock->holds, struct lock_use, at);

	if (hold->thread != event->thread && lock->trace->run->logical)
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
	g_ptr_array_add(wait->lock->waiters, wait);
	return wait;
}

const struct lock_use *lock_blocker(const struct lock_use *waiter)
{
	const struct lock *lock = waiter->lock;

	for (unsigned i = 0; lock && !lock->trace->run->logical && i < lock->holds->len; i++)
		if (g_array_index(lock->holds, struct lock_use, i).thread != waiter->thread)
			return &g_array_index(lock->holds, struct lock_use, i);
	return NULL;
}
