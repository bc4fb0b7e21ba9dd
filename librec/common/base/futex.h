// Waiting that is safe in a signal handler and is no cancellation point.
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#include "common/base/now.h"
#include "common/base/syscall.h"

// Returns when woken, after @ns, if @word is not @expected, or for no reason.
static inline void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t ns)
{
	struct timespec timeout = { (time_t)(ns / 1000000000), (long)(ns % 1000000000) };

	raw_syscall(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected, (long)&timeout);
}

static inline void futex_wake(_Atomic uint32_t *word, int count)
{
	raw_syscall(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, count, 0);
}

static inline void futex_wake_all(_Atomic uint32_t *word)
{
	futex_wake(word, INT_MAX);
}

// All zeroes is unlocked. Take it inside a guard, so that no handler meets its own thread's lock.
struct mutex {
	_Atomic uint32_t state;
};

enum {
	MUTEX_FREE,
	MUTEX_HELD,
	MUTEX_CONTENDED
};

static inline bool mutex_trylock(struct mutex *mutex)
{
	uint32_t expected = MUTEX_FREE;

	return atomic_compare_exchange_strong(&mutex->state, &expected, MUTEX_HELD);
}

// Return: false if it is still held after @ns.
static inline bool mutex_lock_within(struct mutex *mutex, uint64_t ns)
{
	if (mutex_trylock(mutex))
		return true;
	uint64_t start = clock_now_ns();

	while (atomic_exchange(&mutex->state, MUTEX_CONTENDED) != MUTEX_FREE) {
		uint64_t waited = clock_now_ns() - start;

		if (waited >= ns)
			return false;
		futex_wait(&mutex->state, MUTEX_CONTENDED, ns - waited);
	}
	return true;
}

static inline void mutex_lock(struct mutex *mutex)
{
	while (!mutex_lock_within(mutex, 1000000000))
		;
}

static inline void mutex_unlock(struct mutex *mutex)
{
	if (atomic_exchange(&mutex->state, MUTEX_FREE) == MUTEX_CONTENDED)
		futex_wake_all(&mutex->state);
}
