#include "flush/idle_threads.h"

// Return: the state chunk, which lasts until the encoder's next use, or an empty text.
static struct text make_state_chunk(struct rounds *rounds, struct drain *drain)
{
	struct encoder *encoder = rounds_encoder(rounds);
	size_t from = encoder->out.size;

	// After a failure the store has stopped, and a state chunk would not join up with it.
	if (!drain->thread.number || drain->thread.ended || rounds->mapping->header->error)
		return (struct text){ 0 };
	drain_restate(drain, encoder);
	drain->thread.sequence--;

	struct text state_chunk =
		text_slice(buffer_text(&encoder->out), from, encoder->out.size - from);

	encoder->out.size = from;
	return encoder_failed(encoder) ? (struct text){ 0 } : state_chunk;
}

// The one that it replaces is out of date, so a death in between loses nothing, unless the thread
// has only been renamed.
static void file_state_chunk(struct mapping *mapping, struct drain *drain, struct text state_chunk)
{
	struct ring *ring = &mapping->rings[drain->thread.ring];

	if (state_chunk.size > drain->state_chunk_room) {
		// The pool takes nothing back, so the room at least doubles.
		size_t room = max_u64(round_up(state_chunk.size, CACHE_LINE),
				      2 * drain->state_chunk_room);
		void *memory = mapping_take(mapping, room, NEED_TO_BEGIN);

		if (!memory)
			return;
		drain->state_chunk = memory;
		drain->state_chunk_room = room;
	}
	memcpy(drain->state_chunk, state_chunk.data, state_chunk.size);
	// ORDER(state_chunk_file:A), pairs with state_chunk_read:A.
	atomic_store(&ring->state_chunk, mapping_offset(mapping, drain->state_chunk));
	drain->stored_at = UINT64_MAX;
}

void idle_threads_restate(struct rounds *rounds, struct drain *drain)
{
	if (!rounds->output.circle) {
		drain_restate(drain, rounds_encoder(rounds));
		return;
	}
	struct text state_chunk = make_state_chunk(rounds, drain);

	if (state_chunk.size)
		file_state_chunk(rounds->mapping, drain, state_chunk);
}

void idle_threads_restate_before(struct rounds *rounds, uint64_t pos)
{
	for (size_t i = 0; i < rounds->drain_count; i++)
		if (rounds->drains[i].stored_at < pos)
			idle_threads_restate(rounds, &rounds->drains[i]);
}

void idle_threads_list(struct rounds *rounds, struct buffer *state_chunks)
{
	state_chunks->size = 0;
	for (size_t i = 0; i < rounds->drain_count; i++) {
		struct text state_chunk = make_state_chunk(rounds, &rounds->drains[i]);

		buffer_put(state_chunks, state_chunk.data, state_chunk.size);
	}
}
