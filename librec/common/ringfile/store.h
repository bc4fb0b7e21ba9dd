// A flight recorder's store: the newest chunks, as whole blocks one after another, in a circle of
// bytes in the ring file. Positions count bytes and only grow. Every chunk in it is a key chunk, so
// reading can begin at any.
//
// Invariant: [tail, head) is whole blocks, at any moment of death.
//
// Orderings:
//	store_evict:A   store_check:A   the tail moves before its bytes are written over
//	store_append:A  store_copy:A    a block before the head that includes it
#pragma once

#include <stdatomic.h>

#include "common/base/bytes.h"

struct store {
	uint64_t offset,
		size; // of the circle in the ring file; both 0 unless this is a flight recorder
	_Atomic uint64_t tail, head;
};

// The bytes from @pos to @end, or to the end of @circle if that comes first.
static inline struct text store_piece(struct text circle, uint64_t pos, uint64_t end)
{
	uint64_t at = pos % circle.size;

	return (struct text){ circle.data + at, min_u64(end - pos, circle.size - at) };
}

void store_read(struct text circle, uint64_t pos, size_t size, void *to);

// The size of the block at @pos, or 0 if there is none.
uint64_t store_block_size(struct text circle, uint64_t pos);

// Adds @block, which is no larger than the store, in place of the oldest. One writer at a time.
void store_append(struct store *store, char *circle, struct text block);

// Appends to @out what the store in @ring_file holds. Its process may be running, or have damaged
// it.
void store_copy(const struct store *store, struct text ring_file, struct buffer *out);
