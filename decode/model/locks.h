// Who holds each lock and who waits for it, as a replay in order of time goes on. A lock is an
// address in one process. It can have several holds: readers, a recursive lock, or a release that
// was recorded after the next acquire.
//
// A pthread lock may have hand-written marks too, around those of --locks. They then only name it.
#pragma once

#include "base/pairs.h"
#include "query/query.h"

#define LOCK_CHAIN_MAX 16 // holders that wait in turn; a deadlock is a chain with no end

// One thread's wait for a lock, or its hold of one.
struct lock_use {
	const struct thread *thread;
	const struct name *name;
	struct lock *lock;
	uint64_t since;
	uint32_t depth; // of the thread's stack then
	uint64_t span;  // the innermost, or 0
	unsigned place; // of a wait, among its lock's waiters
	enum lock_mode mode;
	bool is_stale; // a hold that another thread's has shown to be over, with no release
	void *user;    // the consumer's
};

struct lock {
	struct pair key;    // the trace's index, and the address
	GArray *holds;      // struct lock_use, the oldest first
	GPtrArray *waiters; // struct lock_use
	uint64_t changed;   // when it was last waited for, acquired or released
	GArray *user;       // the consumer's, or NULL; it goes with the lock
};

struct locks {
	GHashTable *by_address; // those that are held or waited for
	struct lock_use *waits; // by thread index; `lock` is NULL if the thread does not wait
};

struct locks *locks_create(const struct query *query);

// How many of the frames around a mark about a lock are its user's: all but the call of the lock's
// own function, which --libcalls shows.
uint32_t lock_user_depth(const struct event *event);

// The lock of a mark, or NULL if nobody holds it or waits for it.
struct lock *locks_find(const struct locks *locks, const struct event *event);

/**
 * locks_take() - Follow a mark about a lock.
 * @ended: the wait that an acquire ends, or the hold that a release does; else all zeroes. Its
 *	`lock` is not to be used.
 * Return: the wait or hold that begins, until the next call; or NULL if none does.
 */
struct lock_use *locks_take(struct locks *locks, const struct event *event, struct lock_use *ended);

// Forgets the wait of @thread, if there is one: it gave up.
void locks_stop_waiting(struct locks *locks, const struct thread *thread);

// Of those that are not stale; or NULL.
const struct lock_use *lock_oldest_hold(const struct lock *lock);
bool lock_keeps_out(const struct lock_use *hold, const struct lock_use *waiter);
// The hold that keeps @waiter out, or NULL if none is known.
const struct lock_use *lock_blocker(const struct lock_use *waiter);
// The hold that @thread waits for in the end, through holders that wait in turn; or NULL.
const struct lock_use *locks_last_blocker(const struct locks *locks, const struct thread *thread);
// Whether a @wait that no mark has ended is known to go on to the end of its trace. By hand there
// is no mark for giving up, and one may have been lost.
bool lock_wait_lasts(const struct lock_use *wait);
