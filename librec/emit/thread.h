// A thread's life as its ring sees it: its first record, its name, its exit.
#pragma once

#include "common/encode/encoder.h"

#define THREAD_BEGIN_SIZE (5 * VALUE_OVERHEAD + THREAD_NAME_MAX)

// Once for the process, and the reverse for when the library is unloaded.
void threads_init(void);
void threads_deinit(void);

// Inside a guard: lets the calling thread's probes commit, and sees to it that its exit is noticed.
void thread_attach(void);

// The calling thread's number in the current recording, which this makes it begin; or 0.
uint64_t thread_number(void);

// Writes the values of MARK_THREAD_BEGIN for the calling thread or its task, and returns their
// size.
size_t thread_describe(uint64_t number, uint8_t values[THREAD_BEGIN_SIZE]);
