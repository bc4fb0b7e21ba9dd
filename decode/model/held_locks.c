#include "model/held_locks.h"

#include "base/order.h"

// A lock may have been taken at any time, so this reads the run from its start.
static struct locks *replay_locks(struct query *query, const uint64_t *at)
{
	const struct anomalies counted = query->walker.anomalies;
	struct replay *replay = query_replay_in_context(query, false);
	struct locks *locks = locks_create(query);
	struct lock_use ended;

	for (const struct event *event;
	     (event = replay_next(replay)) && !(at && event->time > *at);) {
		if (event->kind == EVENT_MARK && mark_is_about_lock(event->mark.kind))
			locks_take(locks, event, &ended);
		// It has left the span in which it began to wait, so it gave up.
		if (event->kind == EVENT_EXIT && !(event_frame(event)->flags & FRAME_OPEN) &&
		    event->depth <= locks->waits[event->thread->index].depth)
			locks_stop_waiting(locks, event->thread);
	}
	query->walker.anomalies = counted;
	return locks;
}

static int by_age(const void *a, const void *b)
{
	const struct lock_use *left = *(struct lock_use *const *)a,
			      *right = *(struct lock_use *const *)b;

	return compare_u64(left->since, right->since)
		       ?: compare_u64(left->name->index, right->name->index);
}

// A thread can wait for itself, unless the lock is marked by hand and so may be a semaphore.
static bool blocks(const struct lock_use *hold, const struct lock_use *wait)
{
	if (hold->thread != wait->thread)
		return lock_keeps_out(hold, wait);
	return !hold->is_stale && hold->mode != LOCK_BY_HAND && wait->mode == LOCK_EXCLUSIVE;
}

// Sets `holder`: the one by which the waits lead back to @own if there is one, else the oldest.
static void find_holder(const struct thread_locks *all, struct thread_locks *own)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	EACH_ELEMENT (const struct lock_use, first, own->wait->lock->holds) {
		if (!blocks(first, own->wait))
			continue;
		own->holder = own->holder ? own->holder : first->thread;
		for (g_ptr_array_add(pending, (void *)first->thread); pending->len;) {
			const struct thread *thread =
				g_ptr_array_steal_index(pending, pending->len - 1);
			const struct lock_use *wait = all[thread->index].wait;

			// A lost event may have been a release.
			if (!wait || thread->lost || !g_hash_table_add(seen, (void *)thread))
				continue;
			if (wait == own->wait) {
				own->holder = first->thread;
				own->is_deadlocked = true;
				return;
			}
			EACH_ELEMENT (const struct lock_use, hold, wait->lock->holds)
				if (blocks(hold, wait))
					g_ptr_array_add(pending, (void *)hold->thread);
		}
	}
}

static void add_holds(struct pool *pool, struct thread_locks *all, const struct lock *lock,
		      const uint64_t *at)
{
	EACH_ELEMENT (struct lock_use, hold, lock->holds) {
		struct thread_locks *own = &all[hold->thread->index];

		if (hold->is_stale || (at && *at > hold->thread->trace->end))
			continue;
		if (!own->holds)
			own->holds = pool_pointers(pool, g_ptr_array_new());
		g_ptr_array_add(own->holds, hold);
	}
}

const struct thread_locks *held_locks_find(struct query *query, const uint64_t *at)
{
	const struct run *run = query->run;
	struct thread_locks *all = pool_new(query->pool, struct thread_locks, run->threads->len);
	GHashTableIter iter;
	void *lock;

	// The name of a lock is a label.
	if (!run_has(run, SITE_LABEL))
		return all;

	const struct locks *locks = replay_locks(query, at);

	for (g_hash_table_iter_init(&iter, locks->by_address);
	     g_hash_table_iter_next(&iter, &lock, NULL);)
		add_holds(query->pool, all, lock, at);
	for (unsigned i = 0; i < run->threads->len; i++) {
		const struct lock_use *wait = &locks->waits[i];

		if (all[i].holds)
			g_ptr_array_sort(all[i].holds, by_age);
		if (wait->lock && !(at && *at > wait->thread->trace->end) &&
		    ((at && *at < wait->thread->last) || lock_wait_lasts(wait)))
			all[i].wait = wait;
	}
	// The threads of a logical run share no moment but the end.
	for (unsigned i = 0; i < run->threads->len && !(at && run->logical); i++)
		if (all[i].wait)
			find_holder(all, &all[i]);
	return all;
}
