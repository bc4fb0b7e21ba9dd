// Keeps every living thread in a flight recorder's trace, at no cost to the store.
//
// A thread's *statement* is a chunk with no steps, which gives its name and its open frames. It has
// the number of the thread's next chunk, and so can follow what the store holds of that thread, or
// stand alone. A snapshot and the exit put the *roster*, a statement for each living thread, after
// the store. For those who read the ring file, a quiet thread's statement is filed in the pool.
// Nothing withdraws it: its position in the ring shows when it is out of date.
//
// Context: the flusher's thread, between rounds.
#pragma once

#include "flush/rounds.h"

// Makes @drain's thread known as it is now. Without a store, that is by an ordinary chunk.
void roster_restate(struct rounds *rounds, struct drain *drain);

// Does so for each thread whose latest chunk is before @pos in the store, once.
void roster_restate_before(struct rounds *rounds, uint64_t pos);

// Fills @roster afresh.
void roster_list(struct rounds *rounds, struct buffer *roster);
