// What an encoder knows: see encoder.h.
#pragma once

#include "common/clock/timescale.h"
#include "common/encode/palette.h"
#include "common/format/marks.h"
#include "common/format/packer.h"
#include "common/format/sched.h"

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
	uint64_t runs_on; // the number of the thread that last resumed that task

	uint64_t sequence, next_id, ordinal;
	uint64_t inherited_below, jumped_below;
	uint64_t steps_since_key;
	// So many of the innermost spans in doubt came to be so when this was the next id.
	uint64_t new_doubts, doubted_at;

	bool has_ticks;
	uint64_t ticks, time; // of the last step; the time is brought up to date by each chunk
	int64_t carry;        // see round_delta()
	uint64_t floor_ns;    // no record that is still to come is much older than this

	// Of struct open_frame. The first is a zeroed stand-in for the parent of the roots.
	struct buffer frames;
	size_t depth;
	size_t restated; // the lowest depth whose state has changed since the last chunk, or 0
};

// A step of a sparse chunk that has a time.
struct stamp {
	uint64_t elapsed;
	uint32_t step;
	// The depth and the site of the innermost frame before it. If the time is only an estimate,
	// the site is STAMP_ESTIMATED.
	uint32_t depth, site;
};

#define STAMP_ESTIMATED UINT32_MAX

enum timing {
	TIMING_NONE,
	TIMING_ALL,
	TIMING_SPARSE, // some records are bare
};

struct encoder {
	struct buffer out; // whole blocks, for the caller to take away
	uint64_t events;   // enters and exits in `out`, for the caller to reset
	uint64_t lost;     // counted by all chunks so far
	int64_t doubts;    // spans put in doubt, less those cleared, for the caller to reset
	uint64_t latest;   // end of the latest chunk

	bool timed, sparse;
	bool vectors; // the processor has those of common/encode/avx2.h
	bool all_key; // every chunk is a key chunk
	size_t slot_size;
	struct timescale timescale;
	void (*split)(struct ring_sample *stored); // see sched/delays.h; NULL in recovery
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
	// In a sparse chunk, `deltas` are made from these at the end. Until then a frame that the
	// chunk has opened has the number of its step for a time.
	struct stamp *stamps;
	size_t stamp_count;
	bool stamped; // the next step has a time, unless its record says otherwise
	struct buffer skips, long_deltas, extras, base, opened, body;
	struct recent_marks recent;
	struct palette palette;
	struct packer packer;

	// If set, sees each chunk before it is packed. `codes` are whole, and so are `deltas` or
	// `stamps`.
	void (*observe)(void *observer, const struct encoder *encoder,
			const struct thread_encoder *thread);
	void *observer;
};

static inline enum timing timing_of(uint64_t clock, bool adaptive)
{
	return clock == CLOCK_KIND_LOGICAL ? TIMING_NONE : adaptive ? TIMING_SPARSE : TIMING_ALL;
}

// Whether a record that is being encoded can have been stamped at @time.
static inline bool encoder_believes(const struct encoder *encoder,
				    const struct thread_encoder *thread, u128 time)
{
	return time <= encoder->ceiling_ns + CEILING_SLACK_NS &&
	       time + FLOOR_SLACK_NS >= thread->floor_ns;
}

// @at is the step's place in `deltas`. Steps come in order.
static inline void encoder_put_delta(struct encoder *encoder, uint8_t *at, uint64_t delta)
{
	*at = (uint8_t)min_u64(delta, DELTA_LONG);
	if (delta >= DELTA_LONG)
		buffer_put_varint(&encoder->long_deltas, delta - DELTA_LONG);
}

static inline struct open_frame *frames_of(const struct thread_encoder *thread)
{
	return (struct open_frame *)(void *)thread->frames.data;
}
