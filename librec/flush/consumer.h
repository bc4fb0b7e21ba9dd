// A consumer is the flusher's end of one ring: it reads the ring into the encoder.
// Context: one thread of the flusher's at a time.
#pragma once

#include "common/encode/encoder.h"
#include "common/ring/reader.h"

struct consumer {
	struct ring_reader reader;
	struct thread_encoder thread;
	uint64_t seen;         // the thread that had the ring at the last tick
	uint64_t name_checked; // the last thread whose name was looked up
	uint64_t stored_at; // its latest chunk is this far into the store; UINT64_MAX once restated
	uint64_t state_chunk; // its offset in the pool: see flush/idle_threads.h
	size_t state_chunk_room;
	bool has_overrun;      // as of the last aim, so its frames may have ended unseen
	atomic_bool is_held;   // by a worker
	struct consumer *next; // among those whose chunks wait for one write
};

// Return: whether ring @index has begun. @floor_ns: it had not at that time.
bool consumer_find(struct consumer *consumer, const struct rings *rings, size_t index,
		   uint64_t floor_ns);
// Encodes a batch toward the reader's goal: whole segments, up to about @most bytes.
// Return: false if the program has written over its ring.
bool consumer_take(struct consumer *consumer, struct encoder *encoder, size_t most);
// Encodes the overrun that the ring ends with, if any. Its thread must be recording no more.
void consumer_take_overrun(struct consumer *consumer, struct encoder *encoder);
// Encodes a chunk with no steps, which says all that is known about the thread.
void consumer_restate(struct consumer *consumer, struct encoder *encoder);
// Return: whether the kernel had a new name for it. Threads are often named after their first span.
bool consumer_check_name(struct consumer *consumer);
// As the recording ends under REC_SCHED: accounts for the sleep that the thread is still in.
void consumer_take_last_sample(struct consumer *consumer, struct encoder *encoder);
