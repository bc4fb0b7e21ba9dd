// The ring file: what a recording keeps in shared memory, so that it outlives the process.
// It is read on the machine that wrote it, by this version only, and so is no part of the format.
//
//	header | rings | log | a flight recorder's store | pool of segments and state chunks
//
// docs/architecture.md explains the protocol, and tests/model/ring.pml proves it.
//
// A ring is a queue of segments, linked from the oldest that the file does not yet hold to the one
// that its thread writes in. Positions count bytes and only grow. A segment holds those from
// `start` to `end` if it has a successor, and else to the ring's write_pos.
//
// Invariant: all before read_pos is in the file, and all from there to write_pos is in the queue.
// A chunk names the position at which it ends, so what is in both is taken once.
//
// Orderings, each a release and then an acquire:
//	ring_commit:A       ring_peek:A      records, and their log entries, before write_pos
//	ring_link:A         ring_peek:B      `end`, and the successor's header, before `next`
//	ring_shed:A         ring_claim:A     exactly one of the two wins the last segment
//	ring_swapped:A       ring_recheck:A   `sheds` before the old segment is written again
//	ring_release:A      ring_reclaim:A   a segment is read before it is written again
//	ring_begin:A        ring_find:A      a ring's first segment before read_segment
//	state_chunk_file:A       state_chunk_read:A    a state chunk before its offset
//	log_append:A        log_read:A       entries before log_end
//	timescale_publish:A  timescale_read:A  one copy of the timescale before its number
#pragma once

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "common/encode/encoder.h"
#include "common/ringfile/mailbox.h"
#include "common/ringfile/store.h"

#define RING_FILE_MAGIC 0x31676e6972636572ull // "recring1"
#define RING_FILE_PREFIX "librec-"
#define RING_FILE_SUFFIX ".rings"
#define CACHE_LINE 64
#define RING_MAX 32768
#define SEGMENT_SIZE_MAX (128u << 10)

struct segment {
	alignas(CACHE_LINE) _Atomic uint64_t next; // an offset in the file, or 0
	uint64_t start, end;
	uint64_t capacity; // of `records`
	uint64_t next_free;
	alignas(CACHE_LINE) char records[];
};

// In `next`: the flusher has gone on to that segment, so it may no longer be folded.
#define SEGMENT_CLAIMED 1

struct ring {
	// Stored by the owning thread.
	alignas(CACHE_LINE) _Atomic uint64_t write_pos;
	_Atomic uint64_t sheds;
	uint64_t overrun_pos; // `overrun` is pending if it is not empty and this is write_pos
	struct overrun overrun;

	// Stored by the flusher, once the ring has begun.
	alignas(CACHE_LINE) _Atomic uint64_t read_pos;
	_Atomic uint64_t read_segment; // holds read_pos; 0 until the ring has begun
	_Atomic uint64_t
		state_chunk; // a flight recorder's: see flush/idle_threads.h. An offset, or 0
};

struct ring_file_header {
	uint64_t magic;
	uint64_t id; // of the trace
	uint64_t pid;
	uint64_t log_size;
	char trace_path[PATH_MAX];

	_Atomic uint64_t ring_count;
	_Atomic uint64_t log_end;
	_Atomic uint64_t lost;  // enters and exits of threads with no ring, or after `error`
	_Atomic uint64_t error; // errno that stopped the writing; the rings then mean nothing
	_Atomic uint64_t spans_predate; // some may be open that no record has entered
	_Atomic uint64_t rules_changed; // so may functions, at any depth

	// The flusher fills one copy and then counts it in, so a death leaves the other whole.
	_Atomic uint64_t timescale_number;
	struct timescale timescales[2];

	struct store store;
	struct mailbox mailbox;
};

// Parts start at multiples of the largest page size.
#define RING_FILE_ALIGN 65536
#define RING_FILE_RINGS RING_FILE_ALIGN
#define RING_FILE_LOG (RING_FILE_RINGS + RING_MAX * sizeof(struct ring))

// Return: the pending overrun, or NULL. The owning thread must not be running.
static inline const struct overrun *ring_pending_overrun(const struct ring *ring)
{
	bool pending = !overrun_is_empty(&ring->overrun) && ring->overrun_pos == ring->write_pos;

	return pending ? &ring->overrun : NULL;
}

/**
 * segment_records() - The records in @segment from @pos on; @pos moves up to the first of them.
 * @write_pos: loaded before this call, so that it lies in @segment if that has no successor.
 * @next: gets segment->next.
 * Return: false if the positions are impossible.
 */
static inline bool segment_records(const struct segment *segment, uint64_t write_pos, uint64_t *pos,
				   struct text *records, uint64_t *next)
{
	// ORDER(ring_peek:B), pairs with ring_link:A.
	*next = atomic_load_explicit(&segment->next, memory_order_acquire);

	uint64_t start = segment->start;
	uint64_t end = *next ? segment->end : max_u64(write_pos, start);

	*pos = max_u64(*pos, start);
	if (end < start || end - start > segment->capacity)
		return false;
	uint64_t from = min_u64(*pos, end);

	*records = (struct text){ segment->records + (from - start), end - from };
	return true;
}
