// A ring carries one thread's records to the flusher. This folder has the whole protocol: writer.c
// and journal.c are the thread's side, reader.c the flusher's, and copy.c reads from another
// process. docs/architecture.md has a diagram, and tests/model/ring.pml checks a small model of it.
//
// A ring is a queue of segments, linked from the oldest that the trace does not yet hold to the one
// that its thread writes in. Positions count bytes and only grow. A segment holds those from
// `start` to `end` if it has a successor, and else to the ring's write_pos.
//
// Invariant: all before read_pos is in the trace, and all from there to write_pos is in the queue.
// A chunk names the position at which it ends, so what is in both is taken once.
//
// Orderings, each a release and then an acquire:
//	ring_commit:A   ring_peek:A     records, and their log entries, before write_pos
//	ring_link:A     ring_peek:B     `end`, and the successor's header, before `next`
//	ring_shed:A     ring_claim:A    exactly one of the two wins the last segment
//	ring_swapped:A  ring_recheck:A  `sheds` before the old segment is written again
//	ring_release:A  ring_reclaim:A  a segment is read before it is written again
//	ring_begin:A    ring_find:A     a ring's first segment before read_segment
// And sequentially consistent on both sides:
//	bell_ring:A     bell_answer:A   the flusher sees why it was rung for, or is rung again
//	room_wait:A     room_wake:A     either the flusher sees the waiter, or the waiter's futex
//	                                sees the release
//	watch_note:A    watch_read:A    `seen_pos` is 0 while its times change
//	watch_open:A    watch_sleep:A   the watcher sees a ring's bit, or is woken
#pragma once

#include "common/format/record.h"
#include "common/format/schema.h"
#include "common/ringfile/mapping.h"

#define SEGMENT_SIZE_MAX (128u << 10)

struct segment {
	alignas(CACHE_LINE) _Atomic uint64_t next; // an offset in the file, or 0
	uint64_t start, end;
	uint64_t capacity;    // of `records`
	struct interval last; // in which its last record was stored, if the recording is adaptive
	alignas(CACHE_LINE) char records[];
};

// In `next`: the reader has gone on to that segment, so the writer may no longer shed from it.
#define SEGMENT_CLAIMED 1

// Events that a thread could neither store nor shed, as a count and their net effect on its stack.
struct overrun {
	uint64_t events;
	uint64_t closed, opened; // older frames that ended, and new ones that did not
	uint64_t unsure;         // counting does not give the stack: there were jumps
	uint64_t marks;
};

static inline bool overrun_is_empty(const struct overrun *overrun)
{
	return !overrun->events && !overrun->unsure && !overrun->marks;
}

struct ring {
	// Stored by the writer.
	alignas(CACHE_LINE) _Atomic uint64_t write_pos;
	_Atomic uint32_t sheds;
	_Atomic uint32_t stamp; // under REC_SCHED, the low half of the last one
	_Atomic uint64_t
		overrun_pos; // `overrun` is pending if it is not empty and this is write_pos
	struct overrun overrun;

	// Stored by the reader, once the ring has begun.
	alignas(CACHE_LINE) _Atomic uint64_t read_pos;
	_Atomic uint64_t read_segment; // holds read_pos; 0 until the ring has begun
	_Atomic uint64_t state_chunk;  // see flush/idle_threads.h. An offset, or 0

	// Stored by the writer, for thunks: see struct rec_lane_. `limit` is 0 while they may not
	// write.
	uint64_t limit, bias;

	// Stored by flush/watch.c: the ring was first seen at `seen_pos` at `seen_to`, and had not
	// been there `seen_within` ticks before. UINT32_MAX stands for any longer time.
	_Atomic uint64_t seen_pos, seen_to;
	_Atomic uint32_t seen_within;

	uint32_t stamped; // by the writer: about how many records of functions in its segment are
};

_Static_assert(sizeof(struct ring) == RING_HEADER_SIZE, "the ring file's layout is released");

// Bits of the doorbell.
enum {
	BELL_ASLEEP = 1, // the flusher is waiting on it
	BELL_BACKLOG = 2,
	BELL_STARVED = 4, // a ring wants to be read at once, however little it holds
	BELL_REQUEST = 8,
	BELL_DOZING = 16, // it will look again so soon that a mere backlog need not wake it
	BELL_URGENT = 32, // a large backlog
};

enum {
	WATCH_AWAKE,
	WATCH_ASLEEP,
	WATCH_WOKEN,
};

// What the rings of one recording share.
struct rings {
	struct mapping *mapping;
	enum clock_kind clock;
	bool needs_guard; // reading the clock runs code of the program, which may be traced
	bool wait;
	bool is_adaptive; // so they may hold bare records, and are watched
	// Under REC_SCHED, a longer gap between two stamps takes a sample. Otherwise 0.
	_Atomic uint32_t gap_ticks;
	uint32_t segment_size, segment_max;
	uint32_t shared_max; // under `wait`, a ring stays small if the others have this many
			     // segments
	uint64_t backlog;    // this many unread bytes in a ring wake the flusher

	alignas(CACHE_LINE) _Atomic uint32_t doorbell;
	_Atomic uint32_t waiters;
	_Atomic uint32_t handle_count, large_count; // see struct handle

	// A bit for each ring that has been opened since it last stood still: see flush/watch.h.
	alignas(CACHE_LINE) _Atomic uint64_t moving[RING_MAX / 64];
	_Atomic uint32_t watch_state;
};

static inline bool rings_are_watched(const struct rings *rings)
{
	return rings->is_adaptive || rings->gap_ticks;
}

static inline struct ring *rings_at(const struct rings *rings, size_t index)
{
	return region_at(rings->mapping->rings, index * sizeof(struct ring));
}

// @offset may have SEGMENT_CLAIMED.
static inline struct segment *rings_segment(const struct rings *rings, uint64_t offset)
{
	return mapping_at(rings->mapping, offset & ~(uint64_t)SEGMENT_CLAIMED);
}

static inline void rings_wake_flusher(struct rings *rings, uint32_t reason)
{
	// ORDER(bell_ring:A), pairs with bell_answer:A.
	uint32_t before = atomic_fetch_or(&rings->doorbell, reason);

	if (before == BELL_ASLEEP ||
	    (reason != BELL_BACKLOG && (before & ~BELL_BACKLOG) == BELL_DOZING))
		futex_wake_all(&rings->doorbell);
}

// Relaxed: if the writer, its handler or the watcher overwrites another's store, a sample comes
// that was not needed, or one that the watcher asked for does not.
static inline void ring_set_stamp(struct ring *ring, uint64_t ticks)
{
	atomic_store_explicit(&ring->stamp, (uint32_t)ticks, memory_order_relaxed);
}

// A writer that waits does so on the lower half of `read_segment`.
static inline _Atomic uint32_t *ring_wait_word(struct ring *ring)
{
	return (_Atomic uint32_t *)&ring->read_segment;
}

static inline void ring_wake_writer(const struct rings *rings, struct ring *ring)
{
	// ORDER(room_wake:A), pairs with room_wait:A.
	if (atomic_load(&rings->waiters))
		futex_wake_all(ring_wait_word(ring));
}

// Return: the pending overrun, or NULL. The writer must not be running, or be the caller.
static inline const struct overrun *ring_pending_overrun(const struct ring *ring)
{
	bool pending = !overrun_is_empty(&ring->overrun) && ring->overrun_pos == ring->write_pos;

	return pending ? &ring->overrun : NULL;
}

// Return: whether the ring has been seen at @pos. If so, @interval gets when it came there.
static inline bool ring_was_seen_at(const struct ring *ring, uint64_t pos,
				    struct interval *interval)
{
	// ORDER(watch_read:A), pairs with watch_note:A.
	if (!pos || atomic_load(&ring->seen_pos) != pos)
		return false;
	uint64_t to = ring->seen_to, within = ring->seen_within;

	*interval = (struct interval){ within == UINT32_MAX ? 0 : to - within, to };
	return atomic_load(&ring->seen_pos) == pos;
}

// When the ring came to @pos, which it had done by @now.
static inline struct interval ring_interval_of(const struct ring *ring, uint64_t pos, uint64_t now)
{
	uint64_t seen = atomic_load(&ring->seen_pos);
	struct interval interval;

	if (!ring_was_seen_at(ring, seen, &interval))
		return (struct interval){ 0, now };
	return (struct interval){ seen <= pos ? interval.from : 0,
				  seen >= pos ? interval.to : now };
}

// The unread records of one segment.
struct ring_piece {
	uint64_t pos;
	struct text records;
	uint64_t next; // of the segment
	struct interval
		last; // of the last record. segment_piece() knows it only for a sealed segment
};

/**
 * segment_piece() - Find the records in @segment from @pos on.
 * @write_pos: loaded before this call, so that it lies in @segment if that has no successor.
 * Return: false, with no records, if the positions are impossible.
 */
static inline bool segment_piece(const struct segment *segment, uint64_t pos, uint64_t write_pos,
				 struct ring_piece *piece)
{
	// ORDER(ring_peek:B), pairs with ring_link:A.
	uint64_t next = atomic_load_explicit(&segment->next, memory_order_acquire);
	uint64_t start = segment->start;
	uint64_t end = next ? segment->end : max_u64(write_pos, start);

	*piece = (struct ring_piece){ .pos = max_u64(pos, start), .next = next };
	if (next)
		piece->last = segment->last;
	if (end < start || end - start > segment->capacity)
		return false;

	uint64_t from = min_u64(piece->pos, end);

	piece->records = (struct text){ segment->records + (from - start), end - from };
	return true;
}
