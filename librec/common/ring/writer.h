// The writer's side of a ring: see ring.h.
// Context, unless said otherwise: the thread that owns the writer, with its signals blocked.
#pragma once

#include "common/ring/journal.h"

// Gives @writer ring @index, with its first segments. Return: false if out of memory.
bool ring_begin(struct ring_writer *writer, struct rings *rings, uint32_t index);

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

// Counts a record that found no room, unless the ring is reserved. Return: it, with its key.
uint64_t ring_overrun(struct ring_writer *writer, uint64_t record);
void overrun_add(struct overrun *overrun, uint64_t record);

// Waits a while, unless @ring has released the segment at @oldest. Signals may come meanwhile.
void ring_wait(struct rings *rings, struct ring *ring, uint64_t oldest);

// Whether a probe without a restartable sequence is about to commit, or has been interrupted there.
bool ring_is_reserved(const struct ring_writer *writer);
// Whether such a probe may yet store in a segment. Context, for both: any thread.
bool ring_has_late_writer(const struct ring_writer *writer);
