// Emptying the rings. A pass sets each ring a goal, and goes in rounds. In a round each worker
// takes batch after batch from whichever ring is due and not held by another, so none waits for
// another. Between rounds the flusher has everything to itself. Context: the flusher's thread.
#pragma once

#include "common/base/sparse.h"
#include "flush/consumer.h"
#include "flush/output.h"
#include "flush/trigger.h"
#include "flush/workers.h"
#include "recording/recording.h"

struct rounds {
	struct recording *recording;
	struct mapping *mapping;
	struct output output;
	struct sparse consumers; // by ring
	size_t consumer_count;
	size_t batch_size;

	struct consumer **due; // in `due_room`
	struct buffer due_room;
	size_t due_count;
	_Atomic size_t turn;           // among them
	size_t first;                  // whose turn is first
	uint64_t least;                // bytes that make a ring due
	uint64_t ends_ns, store_limit; // of the round
	atomic_bool goes_on;

	struct workers workers;
	struct encoder encoders[FLUSHERS_MAX]; // by worker
	struct mutex observing;                // for muting and the trigger
	struct triggers triggers;
};

// Return: false if out of memory; rounds_deinit() is due either way.
bool rounds_init(struct rounds *rounds, struct recording *recording, struct sink *sink,
		 const struct settings *settings);
void rounds_deinit(struct rounds *rounds);

// The encoder of the flusher's own thread, which has the timescale. It is empty between rounds.
static inline struct encoder *rounds_encoder(struct rounds *rounds)
{
	return &rounds->encoders[0];
}

// @index is below `consumer_count`.
static inline struct consumer *rounds_consumer(const struct rounds *rounds, size_t index)
{
	return sparse_find(&rounds->consumers, (uint32_t)index, sizeof(struct consumer));
}

// Begins a pass over the rings that hold at least @least bytes. No new ring began before @floor_ns.
void rounds_aim(struct rounds *rounds, uint64_t least, uint64_t floor_ns);

// One round. Return: whether the pass needs another.
bool rounds_run(struct rounds *rounds);

// Between rounds: empties the rings that hold very little, until the file has @size_limit bytes.
void rounds_take_quiet(struct rounds *rounds, uint64_t size_limit);
