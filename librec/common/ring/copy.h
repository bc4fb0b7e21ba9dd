// Copying a ring's queue out of a ring file, without taking part in the protocol: see ring.h. The
// process may be running, and may have written anything anywhere.
#pragma once

#include "common/ring/ring.h"

struct ring_copy {
	const struct ring *ring;
	size_t from, to; // its pieces, among those of all rings
	uint64_t read_pos, write_pos, sheds;
	uint64_t reached; // short of write_pos if the queue leads out of the file
	struct overrun overrun;
};

// Appends the pieces of ring @index in @file to @pieces. Read the trace only afterwards: a running
// flusher may have released some, which are then garbage here but whole there.
void ring_copy_take(struct ring_copy *copy, struct text file, size_t index, struct buffer *pieces);
// Steps through a ring's part of the pieces. Return: false at the end.
bool ring_copy_next(struct cursor *pieces, struct ring_piece *piece);

// False if the writer has shed calls since, which moves records.
static inline bool ring_copy_is_current(const struct ring_copy *copy)
{
	return copy->sheds == atomic_load(&copy->ring->sheds);
}
