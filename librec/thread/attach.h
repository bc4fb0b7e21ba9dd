// Gives each thread a flow at its first need, and passes that on once the thread is gone.
#pragma once

#include "common/base/bytes.h"

// Once for the process, and the reverse for when the library is unloaded.
void threads_init(void);
void threads_deinit(void);
// @active: it may make system calls.
void threads_after_fork_in_child(bool active);

// Keeps @name for a thread that has no flow, and so may make no system call for one yet.
// Context: inside a guard. Return: false if too many are waiting.
bool thread_park_name(struct text name);

/**
 * thread_attach() - Give the calling thread a flow. It has none yet.
 * @on_exit: is called as the thread ends: before its other thread-specific destructors have all
 *           run, and once more with @is_last.
 * Context: inside a guard. Lock-free.
 * Return: false if out of memory.
 */
bool thread_attach(void (*on_exit)(bool is_last));

// The flow that thread_attach() will give to the thread @tid, which has none yet; or NULL.
struct flow *thread_reserve(uint32_t tid);
