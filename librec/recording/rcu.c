#include "recording/rcu.h"

#include <stdatomic.h>
#include <urcu/urcu-bp.h>

#include "common/base/file.h"

// Sequentially consistent, like the published pointers: either a writer sees a reader's count, or
// the reader sees the new pointer.
static _Atomic unsigned readers;
static bool forked;

void rcu_enter(void)
{
	atomic_fetch_add(&readers, 1);
	if (!forked)
		urcu_bp_read_lock();
}

void rcu_exit(void)
{
	if (!forked)
		urcu_bp_read_unlock();
	atomic_fetch_sub(&readers, 1);
}

bool rcu_has_readers(void)
{
	return atomic_load(&readers);
}

void rcu_wait(void)
{
	// Inside a section of the program's own, liburcu would wait for the caller.
	if (rcu_has_readers() && !forked && !urcu_bp_read_ongoing()) {
		urcu_bp_synchronize_rcu();
		return;
	}
	while (rcu_has_readers())
		sleep_us(50);
}

void rcu_after_fork_in_child(void)
{
	forked = true;
	atomic_store(&readers, 0);
}
