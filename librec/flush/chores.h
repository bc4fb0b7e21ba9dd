// What the flusher looks after at each tick, beside the rings.
// Context: the flusher's thread, between rounds. None of these waits for a lock.
#pragma once

#include "flush/rounds.h"

// Logs what an event costs, and moves private pages back into @ring_fd.
void chores_tend_ring_file(struct rounds *rounds, int ring_fd);
// Whether the library's threads are all that is left of the process, as after the raw exit system
// call. If so, @status gets the one that the main thread gave.
bool chores_find_program_gone(uint32_t own_threads, int *status);
