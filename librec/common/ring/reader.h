// The reader's side of a ring: see ring.h. It peeks at a piece, encodes it, and moves past it. Once
// the output holds the pieces, it releases them.
// Context: one thread at a time.
#pragma once

#include "common/ring/ring.h"

// All zeroes is the reader of a ring that has not begun.
struct ring_reader {
	const struct rings *rings;
	struct ring *ring;
	struct segment *segment; // that holds `pos`
	uint64_t segment_offset, pos;
	uint64_t goal; // the write_pos that it is to reach
	bool damaged;  // the program has written over the ring
};

// Return: whether ring @index has begun. @reader is then at its start.
bool ring_find(struct ring_reader *reader, const struct rings *rings, size_t index);
// How many bytes the ring holds now.
uint64_t ring_unread(const struct ring_reader *reader);
// Sets the goal to all that the ring holds now. Return: how many bytes are left to that.
uint64_t ring_aim(struct ring_reader *reader);

// All the unread records of the reader's segment. They may reach past the goal.
struct ring_piece ring_peek(struct ring_reader *reader);
/**
 * ring_move_past() - Go to the end of @piece, and claim the next segment if there is one.
 * @holding: records have been read that are not yet released.
 * Return: whether there is another piece to peek at before the next release.
 */
bool ring_move_past(struct ring_reader *reader, const struct ring_piece *piece, bool holding);
// Gives the writer back the segments before the reader's.
void ring_release(const struct ring_reader *reader);
