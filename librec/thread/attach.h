// Gives each thread a flow at its first need, and passes that on once the thread is gone.
#pragma once

#include <stdbool.h>

// Once for the process, and the reverse for when the library is unloaded.
void threads_init(void);
void threads_deinit(void);
void threads_after_fork_in_child(void);

/**
 * thread_attach() - Give the calling thread a flow. It has none yet.
 * @on_exit: is called as the thread ends: before its other thread-specific destructors have all
 *           run, and once more with @is_last.
 * Context: inside a guard. Lock-free.
 * Return: false if out of memory.
 */
bool thread_attach(void (*on_exit)(bool is_last));
