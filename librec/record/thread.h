// A thread's life as its ring sees it: its first record, its name, its exit.
#pragma once

#include "format/encoder.h"

#define THREAD_BEGIN_SIZE (4 * VALUE_OVERHEAD + THREAD_NAME_MAX)

// Once for the process, and the reverse for when the library is unloaded.
void threads_init(void);
void threads_deinit(void);

// Inside a guard: ties the calling thread to @write_pos, and sees to it that its exit is noticed.
void thread_attach(uint64_t *write_pos);

// Writes the values of the calling thread's MARK_THREAD_BEGIN, and returns their size.
size_t thread_describe(uint64_t number, uint8_t values[THREAD_BEGIN_SIZE]);
