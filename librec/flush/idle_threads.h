// Keeps every living thread in a flight recorder's trace, at no cost to the store.
//
// A thread's *state chunk* is a chunk with no steps, which gives its name and its open frames. It
// has the number of the thread's next chunk, and so can follow what the store holds of that thread,
// or stand alone. A snapshot and the exit put a state chunk for each living
// thread after the store. For those who read the ring file, a quiet thread's state chunk is filed
// in the pool. Nothing withdraws it: its position in the ring shows when it is out of date.
//
// Context: the flusher's thread, between rounds.
#pragma once

#include "flush/rounds.h"

// Makes @consumer's thread known as it is now. Without a store, that is by an ordinary chunk.
void idle_threads_restate(struct rounds *rounds, struct consumer *consumer);

// Does so for each thread whose latest chunk is before @pos in the store, once.
void idle_threads_restate_before(struct rounds *rounds, uint64_t pos);

// Of a snapshot.
struct moment {
	uint64_t ns, ticks;
	uint64_t culprit; // the thread that set it off, or 0
};

// Fills @state_chunks afresh. With a @moment and REC_SCHED, that of a thread which has been silent
// in a span has one step, a sample of its time up to then. No other trace gets that step.
void idle_threads_list(struct rounds *rounds, struct buffer *state_chunks,
		       const struct moment *moment);

// Appends the state chunks that a rotated file begins with. Each has the number of its thread's
// last chunk instead, so that the next follows it, and a reader who has that one can skip it.
void idle_threads_repeat(struct rounds *rounds, struct buffer *out);
