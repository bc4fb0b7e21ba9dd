// The locks that each thread holds and waits for at one moment, and the deadlocks among them.
#pragma once

#include "model/locks.h"

struct thread_locks {
	GPtrArray *holds;            // struct lock_use, the oldest first; or NULL
	const struct lock_use *wait; // or NULL
	const struct thread *holder; // that keeps that wait out, or NULL if none is known
	bool is_deadlocked;          // from holder to holder, the waits lead back to it
};

// At the time *@at, or at the end if @at is NULL. Return: one for each thread, by index. They are
// the query's.
const struct thread_locks *held_locks_find(struct query *query, const uint64_t *at);
