#include "common/ring/copy.h"

// Listing a queue is far quicker than encoding it, so the flusher seldom gets in between.
#define LIST_TRIES 16

static const struct segment *segment_at(struct text file, uint64_t offset)
{
	offset &= ~(uint64_t)SEGMENT_CLAIMED;
	if (offset < RING_FILE_LOG || offset % CACHE_LINE ||
	    offset > file.size - sizeof(struct segment))
		return NULL;

	const struct segment *segment = (const void *)(file.data + offset);
	uint64_t room = min_u64(file.size - offset, SEGMENT_SIZE_MAX) - sizeof(*segment);

	return segment->capacity <= room ? segment : NULL;
}

// Appends each piece, with room for its records. Return: whether the list is good, since no segment
// can have been used again meanwhile.
static bool list_pieces(struct ring_copy *copy, struct text file, struct buffer *pieces)
{
	const struct ring *ring = copy->ring;

	copy->sheds = atomic_load(&ring->sheds);
	copy->reached = copy->read_pos = atomic_load(&ring->read_pos);

	// ORDER(ring_find:A), pairs with ring_begin:A.
	uint64_t first = atomic_load(&ring->read_segment);
	struct ring_piece piece = { .next = first };
	const struct segment *segment, *landmark = NULL;

	// ORDER(ring_peek:A), pairs with ring_commit:A.
	copy->write_pos = atomic_load(&ring->write_pos);
	copy->overrun = ring_pending_overrun(ring) ? ring->overrun : (struct overrun){ 0 };
	// Sound queues together are no larger than the file, and none comes back to a segment.
	for (size_t hops = 1; pieces->size < file.size &&
			      (segment = segment_at(file, piece.next)) && segment != landmark;
	     hops++) {
		bool sound = segment_piece(segment, copy->reached, copy->write_pos, &piece);

		copy->reached = piece.pos;
		if (!sound ||
		    piece.records.size > (size_t)(file.data + file.size - piece.records.data))
			break;
		if (!piece.next)
			piece.last = ring_interval_of(ring, copy->write_pos, UINT64_MAX);
		buffer_put(pieces, &piece, sizeof(piece));
		if (!buffer_reserve(pieces, piece.records.size))
			break;
		pieces->size += piece.records.size;
		copy->reached += piece.records.size;
		landmark = hops & (hops - 1) ? landmark : segment;
	}
	// ORDER(ring_recheck:A), pairs with ring_swapped:A and ring_release:A.
	atomic_thread_fence(memory_order_acquire);
	return first == atomic_load(&ring->read_segment) &&
	       copy->read_pos == atomic_load(&ring->read_pos);
}

void ring_copy_take(struct ring_copy *copy, struct text file, size_t index, struct buffer *pieces)
{
	struct ring_piece piece;

	copy->ring = (const struct ring *)(const void *)(file.data + RING_FILE_RINGS) + index;
	copy->from = pieces->size;
	for (int tries = LIST_TRIES; tries-- && !list_pieces(copy, file, pieces);) {
		pieces->size = copy->from;
		copy->reached = copy->write_pos;
		copy->overrun = (struct overrun){ 0 };
	}
	copy->to = pieces->size;
	for (size_t at = copy->from; !pieces->failed && at < copy->to;
	     at += sizeof(piece) + piece.records.size) {
		memcpy(&piece, pieces->data + at, sizeof(piece));
		memcpy(pieces->data + at + sizeof(piece), piece.records.data, piece.records.size);
	}
	// ORDER(ring_recheck:A), pairs with ring_swapped:A and ring_release:A.
	atomic_thread_fence(memory_order_acquire);
}

bool ring_copy_next(struct cursor *pieces, struct ring_piece *piece)
{
	if (!pieces->left)
		return false;
	memcpy(piece, cursor_take(pieces, sizeof(*piece)).data, sizeof(*piece));
	piece->records = cursor_take(pieces, piece->records.size);
	return true;
}
