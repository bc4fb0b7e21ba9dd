#include "flush/idle_threads.h"

// Return: the statement, which lasts until the encoder's next use, or an empty text.
static struct text make_statement(struct rounds *rounds, struct drain *drain)
{
	struct encoder *encoder = rounds_encoder(rounds);
	size_t from = encoder->out.size;

	// After a failure the store has stopped, and a statement would not join up with it.
	if (!drain->stream.thread || drain->stream.ended || rounds->mapping->header->error)
		return (struct text){ 0 };
	drain_restate(drain, encoder);
	drain->stream.sequence--;

	struct text statement =
		text_slice(buffer_text(&encoder->out), from, encoder->out.size - from);

	encoder->out.size = from;
	return encoder_failed(encoder) ? (struct text){ 0 } : statement;
}

// The one that it replaces is out of date, so a death in between loses nothing, unless the thread
// has only been renamed.
static void file_statement(struct mapping *mapping, struct drain *drain, struct text statement)
{
	struct ring *ring = &mapping->rings[drain->stream.ring];

	if (statement.size > drain->statement_room) {
		// The pool takes nothing back, so the room at least doubles.
		size_t room =
			max_u64(round_up(statement.size, CACHE_LINE), 2 * drain->statement_room);
		void *memory = mapping_take(mapping, room, NEED_TO_BEGIN);

		if (!memory)
			return;
		drain->statement = memory;
		drain->statement_room = room;
	}
	memcpy(drain->statement, statement.data, statement.size);
	// ORDER(roster_file:A), pairs with roster_read:A.
	atomic_store(&ring->statement, mapping_offset(mapping, drain->statement));
	drain->stored_at = UINT64_MAX;
}

void roster_restate(struct rounds *rounds, struct drain *drain)
{
	if (!rounds->output.circle) {
		drain_restate(drain, rounds_encoder(rounds));
		return;
	}
	struct text statement = make_statement(rounds, drain);

	if (statement.size)
		file_statement(rounds->mapping, drain, statement);
}

void roster_restate_before(struct rounds *rounds, uint64_t pos)
{
	for (size_t i = 0; i < rounds->drain_count; i++)
		if (rounds->drains[i].stored_at < pos)
			roster_restate(rounds, &rounds->drains[i]);
}

void roster_list(struct rounds *rounds, struct buffer *roster)
{
	roster->size = 0;
	for (size_t i = 0; i < rounds->drain_count; i++) {
		struct text statement = make_statement(rounds, &rounds->drains[i]);

		buffer_put(roster, statement.data, statement.size);
	}
}
