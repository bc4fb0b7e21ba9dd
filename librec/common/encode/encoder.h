// The encoder turns ring records into chunks. The flusher runs it, and so does whoever reads a
// dead process's rings. It calls neither malloc nor stdio.
//
// This file builds chunks out of steps. records.c turns records into steps: the common ones by
// fast.c, and the others by nesting.c.
#pragma once

#include "common/clock/timescale.h"
#include "common/encode/palette.h"
#include "common/format/marks.h"
#include "common/format/packer.h"

// The most that one record adds to a chunk.
#define RECORD_STEPS_MAX 4
#define RECORD_EXTRAS_MAX (RECORD_VALUES_MAX + RECORD_STEPS_MAX * 4 * VARINT_MAX)

#define CEILING_SLACK_NS 200000
// A thread may be preempted between reading the clock and storing the record.
#define FLOOR_SLACK_NS 500000000

// What is known about one ring's current thread, up to `pos`.
struct thread_encoder {
	uint64_t ring, pos;
	uint64_t number, tid; // `number` is 0 until one has begun
	char name[THREAD_NAME_MAX];
	bool named; // by the program
	bool ended;
	bool is_task, suspended;

	uint64_t sequence, next_id, ordinal;
	uint64_t inherited_below, jumped_below;
	uint64_t steps_since_key;

	bool has_ticks;
	uint64_t ticks, time; // of the last step; the time is brought up to date by each chunk
	int64_t carry;        // see round_delta()
	uint64_t floor_ns;    // no record that is still to come is much older than this

	// Of struct open_frame. The first is a zeroed stand-in for the parent of the roots.
	struct buffer frames;
	size_t depth;
	size_t restated; // the lowest depth whose state has changed since the last chunk, or 0
};

struct encoder {
	struct buffer out; // whole blocks, for the caller to take away
	uint64_t events;   // enters and exits in `out`, for the caller to reset
	uint64_t lost;     // counted by all chunks so far
	uint64_t latest;   // end of the latest chunk

	bool timed;
	bool vectors; // the processor has those of common/encode/avx2.h
	bool all_key; // every chunk is a key chunk
	size_t slot_size;
	struct timescale timescale;
	uint64_t ceiling_ns; // no record that is being encoded is much later than this
	bool spans_predate;  // so an exit with no frame open is no fault
	bool rules_changed;  // nor is any exit of a function that is not open

	// The chunk being built.
	bool building;
	struct chunk_head head;
	uint64_t scale;    // see ticks_to_ns()
	uint64_t elapsed;  // nanoseconds, or in a logical recording events, since head.start
	uint64_t nameless; // frames opened by MARK_ENTERS_LOST
	uint32_t *codes;
	uint8_t *deltas;
	struct buffer long_deltas, extras, base, opened, body;
	struct recent_marks recent;
	struct palette palette;
	struct packer packer;

	// If set, sees each chunk before it is packed. `codes` and `deltas` are whole.
	void (*observe)(void *observer, const struct encoder *encoder,
			const struct thread_encoder *thread);
	void *observer;
};

// Return: false if out of memory; encoder_deinit() is due either way.
bool encoder_init(struct encoder *encoder, bool timed);
void encoder_deinit(struct encoder *encoder);

// Whether memory ran out at any time: then `out` must not be used.
static inline bool encoder_failed(const struct encoder *encoder)
{
	return encoder->out.failed;
}

// Adds log entries to `out`. @end is the log's size after them, or 0: see struct log_head.
void encoder_put_log(struct encoder *encoder, struct text entries, uint64_t end);

// Closes the chunk being built, if any. Due before turning to another thread.
void encoder_finish(struct encoder *encoder, struct thread_encoder *thread);

// Makes sure that a chunk is being built, with room for the steps of any one record.
void encoder_prepare(struct encoder *encoder, struct thread_encoder *thread);

// Whether a record that is being encoded can have been stamped at @time.
static inline bool encoder_believes(const struct encoder *encoder,
				    const struct thread_encoder *thread, u128 time)
{
	return time <= encoder->ceiling_ns + CEILING_SLACK_NS &&
	       time + FLOOR_SLACK_NS >= thread->floor_ns;
}

// Moves the chunk's time on to @ticks, and returns the next step's delta. May start a new chunk.
uint64_t encoder_advance(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks);

// @at is the step's place in `deltas`. Steps come in order.
static inline void encoder_put_delta(struct encoder *encoder, uint8_t *at, uint64_t delta)
{
	*at = (uint8_t)min_u64(delta, DELTA_LONG);
	if (delta >= DELTA_LONG)
		buffer_put_varint(&encoder->long_deltas, delta - DELTA_LONG);
}

void encoder_step(struct encoder *encoder, uint32_t code, uint64_t delta);
void encoder_mark(struct encoder *encoder, uint64_t delta, enum mark_kind kind, uint32_t site,
		  uint64_t count, struct text values);

static inline struct open_frame *frames_of(const struct thread_encoder *thread)
{
	return (struct open_frame *)(void *)thread->frames.data;
}

void thread_encoder_init(struct thread_encoder *thread, uint64_t ring);
void thread_encoder_deinit(struct thread_encoder *thread);

// Makes room for @more open frames. Return: false if out of memory.
static inline bool reserve_frames(struct thread_encoder *thread, size_t more)
{
	thread->frames.size =
		thread->frames.data ? (thread->depth + 1) * sizeof(struct open_frame) : 0;
	return buffer_reserve(&thread->frames, (more + 1) * sizeof(struct open_frame));
}
