// The private half of a ring: what its writer knows. See ring.h.
#pragma once

#include <librec.h>

#include "common/clock/clock.h"
#include "common/ring/ring.h"

#define SMALL_SEGMENT_SIZE ((size_t)8 << 10)
// With these a ring can always shed: one that the flusher is in, one sealed, one open, one spare.
#define LARGE_NEEDED 4
#define JOURNAL_STORES 19
#define PINS_MAX 4

// Stands for a segment. Unlike the segment, it may be read at any time: it is never unmapped.
struct handle {
	struct handle *link; // the next in the queue, or among the free ones
	struct segment *segment;
	uint64_t offset, capacity, start;
};

struct queue {
	struct handle *oldest, *previous, *current; // with what was released since the last look
	struct handle *free;                        // a stack
	uint64_t free_count;
};

struct journal_store {
	void *at;
	uint64_t value;
};

// A segment in which an interrupted probe may still store: see try_write.h.
struct pin {
	uint64_t reservation; // 0 once the probe has gone on
	struct handle *handle;
	bool is_parked; // it would be free by now
};

struct ring_writer {
	struct rec_lane_ lane; // what inline probes and hooks read
	uint64_t limit;        // the end of the current segment, or 0 if closed
	uint64_t reservation;  // see try_write.h
	enum clock_kind clock;
	uint32_t slot_size;
	uint32_t gap_ticks; // for these two, see struct rings
	bool needs_guard;

	struct rings *rings;
	struct ring *ring;
	uint32_t index, large_count;
	struct queue queue;

	// See journal.h.
	uint64_t renewable; // UINT64_MAX, or 0 if room must be made inside a guard
	uint64_t progress;
	struct journal_store journal[JOURNAL_STORES];

	struct pin pins[PINS_MAX];
};

// Has the next record look for room, though it need not enter a guard. Context: any thread.
static inline void ring_interrupt(struct ring_writer *writer)
{
	struct ring *ring = __atomic_load_n(&writer->ring, __ATOMIC_RELAXED);

	// Relaxed: see recording_close:A. The owner's probes come after this in program order.
	__atomic_store_n(&writer->limit, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&writer->lane.logical_limit, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&writer->lane.timed_limit, 0, __ATOMIC_RELAXED);
	if (ring)
		__atomic_store_n(&ring->limit, 0, __ATOMIC_RELAXED);
}

// Sends the next record through ring_make_room(). Context: any thread.
static inline void ring_close(struct ring_writer *writer)
{
	__atomic_store_n(&writer->renewable, 0, __ATOMIC_RELAXED);
	ring_interrupt(writer);
}

// Whether a record with the stamp @ticks needs a sample before it: see sched/sample.h.
static inline bool ring_has_gap(const struct ring_writer *writer, const struct ring *ring,
				uint64_t ticks)
{
	// Relaxed: see ring_set_stamp().
	return (uint32_t)ticks - atomic_load_explicit(&ring->stamp, memory_order_relaxed) >
	       writer->gap_ticks;
}

// Whether it is to be dropped when it becomes free: there are enough large ones to take turns.
static inline bool handle_retires(const struct ring_writer *writer, const struct handle *handle)
{
	return handle->capacity < SMALL_SEGMENT_SIZE && writer->large_count >= 2;
}

// Under `drop`, the last segment that can be had is kept for shedding.
static inline bool ring_keeps_spare(const struct ring_writer *writer, const struct rings *rings)
{
	return !rings->wait && writer->large_count + 1 >= LARGE_NEEDED;
}
