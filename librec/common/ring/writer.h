// The writer's side of a ring: see ring.h.
// Context, unless said otherwise: the thread that owns the writer, with its signals blocked.
#pragma once

#include <librec.h>

#include "common/clock/clock.h"
#include "common/ring/commit.h"
#include "common/ring/ring.h"

// The private half of a ring.
struct ring_writer {
	struct rec_lane_ lane; // what inline probes and hooks read
	uint64_t limit;        // the end of the current segment, or 0 if closed
	enum clock_kind clock;
	uint32_t slot_size;
	bool needs_guard; // see struct rings

	struct rings *rings;
	struct ring *ring;
	struct segment *oldest, *previous, *current; // the queue, and what was released since
	uint64_t free;                               // a stack of segments, by offset
	uint32_t free_count, large_count;
};

// Gives @writer ring @index, with its first segments. Return: false if out of memory.
bool ring_begin(struct ring_writer *writer, struct rings *rings, uint32_t index);
// Sends the next record through ring_make_room(). Context: any thread.
void ring_close(struct ring_writer *writer);

enum room {
	ROOM_MADE,
	ROOM_WAIT, // call ring_wait(), and try again
	ROOM_NONE, // count the record with ring_overrun()
};

// Sees to it that @record fits: in this segment, in another, or in one that has shed its calls.
enum room ring_make_room(struct ring_writer *writer, uint64_t record);
// Stamps and stores a record for which room has been made. Return: it, with its key.
uint64_t ring_write(struct ring_writer *writer, uint64_t record, struct text values);
// Both of the above, for a MARK_OVERRUN.
enum room ring_write_overrun(struct ring_writer *writer, const struct overrun *overrun);

// Counts a record that found no room. Return: it, with its key.
uint64_t ring_overrun(struct ring_writer *writer, uint64_t record);
void overrun_add(struct overrun *overrun, uint64_t record);

// Waits a while, unless there has been a release since @releases. Signals may come meanwhile.
void ring_wait(struct rings *rings, uint32_t releases);

/**
 * ring_try_write() - Stamp and store @record by a restartable sequence, if it fits as things are.
 * @draft: two words of room, followed by the record's @values_size bytes of values.
 * @thread: the caller's, aimed at this ring. A fork may wipe @writer, but not its pointers.
 * Context: the owning thread or its signal handlers, with signals free to come.
 * Return: the record with its key, or 0.
 */
static inline __attribute__((always_inline)) uint64_t
ring_try_write(const struct ring_writer *writer, const struct rec_thread_ *thread, uint64_t record,
	       uint64_t *draft, size_t values_size)
{
	// Relaxed: commit() tests it again.
	if (!__atomic_load_n(&writer->limit, __ATOMIC_RELAXED))
		return 0;

	// Read before the clock: if a handler records in between, the commit fails.
	uint64_t pos = __atomic_load_n(thread->write_pos, __ATOMIC_ACQUIRE);
	uint64_t *slot = draft + (writer->clock == CLOCK_KIND_LOGICAL);

	draft[1] = !values_size || record_has_time(record) ? clock_ticks(writer->clock)
							   : RECORD_NO_TIME;
	*slot = record = record_with_key(record, pos);
	return commit(&writer->lane.bias, &writer->limit, thread->write_pos, thread->rseq_cs, pos,
		      slot, slots_size(values_size, writer->slot_size))
		       ? record
		       : 0;
}
