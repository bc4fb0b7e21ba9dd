// Has a thread of another process call functions, and then go on as if nothing had happened.
//
// All that the thread needs for its way back lies on its stack before its first register changes.
// So if rectrace is killed at any moment, the thread finishes its call and returns by itself.
#pragma once

#include "attach/modules.h"

#define INJECTION_CALLS_MAX 2

// Takes a thread at a safe point. Fails if there is none.
struct injection *injection_begin(const struct process *process, struct modules *modules);
// Return: for how many microseconds the thread was held.
int64_t injection_end(struct injection *injection);

// Puts up to PATH_MAX bytes on the thread's stack, in place of the last ones. Return: their
// address.
uint64_t injection_put(struct injection *injection, const void *data, size_t size);
// Return: what @function returns; or 0, with a C library that has no code to keep that by.
uint64_t injection_call(struct injection *injection, uint64_t function, uint64_t first,
			uint64_t second);
