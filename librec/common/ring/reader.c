#include "common/ring/reader.h"

#include "common/clock/clock.h"

static uint64_t load_write_pos(const struct ring_reader *reader)
{
	// ORDER(ring_peek:A), pairs with ring_commit:A.
	return atomic_load_explicit(&reader->ring->write_pos, memory_order_acquire);
}

bool ring_find(struct ring_reader *reader, const struct rings *rings, size_t index)
{
	struct ring *ring = rings_at(rings, index);
	// ORDER(ring_find:A), pairs with ring_begin:A.
	uint64_t first = atomic_load(&ring->read_segment);

	if (first)
		*reader = (struct ring_reader){ rings, ring, rings_segment(rings, first), first };
	return first;
}

uint64_t ring_unread(const struct ring_reader *reader)
{
	return max_u64(load_write_pos(reader), reader->pos) - reader->pos;
}

uint64_t ring_aim(struct ring_reader *reader)
{
	reader->goal = reader->pos + ring_unread(reader);
	return reader->goal - reader->pos;
}

// Shedding moves records past the goal, so a segment is always taken as far as it goes, by a
// write_pos that is loaded after the segment was claimed.
struct ring_piece ring_peek(struct ring_reader *reader)
{
	// Read first, so that no record which is not in the piece is earlier.
	uint64_t now = reader->rings->is_adaptive ? clock_ticks(reader->rings->clock) : 0;
	struct ring_piece piece;

	if (!segment_piece(reader->segment, reader->pos, load_write_pos(reader), &piece))
		reader->damaged = true;
	if (now && !piece.next)
		piece.last = ring_interval_of(reader->ring, piece.pos + piece.records.size, now);
	return piece;
}

bool ring_move_past(struct ring_reader *reader, const struct ring_piece *piece, bool holding)
{
	reader->pos = piece->pos + piece->records.size;
	if (!piece->next && reader->pos < reader->goal) {
		reader->damaged = true;
		reader->pos = reader->goal;
	}
	// While older segments are held, the open one is left for the writer to shed from.
	if (!piece->next ||
	    (holding && !atomic_load(&rings_segment(reader->rings, piece->next)->next)))
		return false;
	// ORDER(ring_claim:A), pairs with ring_shed:A.
	reader->segment_offset = atomic_fetch_or(&reader->segment->next, SEGMENT_CLAIMED);
	reader->segment = rings_segment(reader->rings, reader->segment_offset);
	return reader->pos < reader->goal;
}

void ring_release(const struct ring_reader *reader)
{
	// ORDER(ring_release:A), pairs with ring_reclaim:A.
	atomic_store(&reader->ring->read_segment, reader->segment_offset);
	atomic_store(&reader->ring->read_pos, reader->pos);
	ring_wake_writer(reader->rings, reader->ring);
}
