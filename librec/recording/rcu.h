// Read-copy-update, by liburcu, for what the flusher and control calls read while others replace
// it: the current recorder and the policy. Probes take no read lock, since a signal handler cannot.
//
// The program may use liburcu too, and then it alone may call liburcu's fork hooks. So a forked
// child cannot trust liburcu's list of readers, and goes by a count of this library's own.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A thread's first read section may call malloc. The flusher gets that over with at its start.
void rcu_enter(void);
void rcu_exit(void);

// Both are pointers, of which @published is read in read sections.
#define rcu_read(published) __atomic_load_n(&(published), __ATOMIC_SEQ_CST)
#define rcu_publish(published, value) __atomic_store_n(&(published), value, __ATOMIC_SEQ_CST)

// Whether a read section may be under way. If not, all that has been replaced can be freed.
bool rcu_has_readers(void);
// Waits for the read sections that are under way. Not for the flusher, nor under the registry's
// lock: the program's own sections may hold it up.
void rcu_wait(void);
void rcu_after_fork_in_child(void);
