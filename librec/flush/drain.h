// The flusher's side of one ring (common/ringfile/layout.h).
// Context: one thread of the flusher's at a time.
#pragma once

#include "common/ringfile/mapping.h"

struct drain {
	struct thread_encoder thread;
	struct segment *segment; // that holds thread.pos; NULL until the ring has begun
	uint64_t goal;           // the write_pos that this pass is to reach
	uint64_t seen;           // the thread that had the ring at the last tick
	uint64_t name_checked;   // the last thread whose name was looked up
	uint64_t stored_at; // its latest chunk is this far into the store; UINT64_MAX once restated
	void *state_chunk;  // in the pool: see flush/idle_threads.h
	size_t state_chunk_room;
	struct drain *next; // among those whose chunks wait for one write
};

// Return: whether ring @index has begun. @floor_ns: it had not at that time.
bool drain_find(struct drain *drain, const struct mapping *mapping, size_t index,
		uint64_t floor_ns);

// Sets the goal to all that the ring holds now. Return: how many bytes are left to that.
uint64_t drain_aim(struct drain *drain, const struct mapping *mapping);

/**
 * drain_take() - Encode a batch toward the goal: whole segments, up to about @most bytes.
 * Return: false if the program has written over its ring.
 */
bool drain_take(struct drain *drain, const struct mapping *mapping, struct encoder *encoder,
		size_t most);

// Gives the ring's thread its segments back, once what was taken from them is safe.
void drain_release(const struct drain *drain, const struct mapping *mapping);

// Encodes the overrun that the ring ends with, if any. Its thread must be recording no more.
void drain_take_overrun(struct drain *drain, const struct mapping *mapping,
			struct encoder *encoder);

// Encodes a chunk with no steps, which says all that is known about the thread.
void drain_restate(struct drain *drain, struct encoder *encoder);

// Return: whether the kernel had a new name for it. Threads are often named after their first span.
bool drain_check_name(struct drain *drain);
