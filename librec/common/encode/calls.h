// Goes through the calls of the chunk that an encoder has just built, for those who observe it. In
// a sparse chunk, a call is given the shortest time that the stamps allow.
#pragma once

#include "common/encode/encoder.h"

struct chunk_call {
	uint32_t site;
	uint32_t steps; // from its enter to its end, as far as the chunk holds them
	uint64_t id, start, end;
	bool is_whole; // it ends at `end`. Else it is still open there, or ended in a gap
};

// All zeroes, before the first chunk. chunk_calls_deinit() is due after the last.
struct chunk_calls {
	const struct encoder *encoder;
	struct cursor long_deltas, extras;
	uint32_t step;
	size_t stamp; // in a sparse chunk, the next
	uint64_t now, next_id;
	uint64_t ending; // frames that the last mark has ended, and that have yet to be given
	bool ending_whole;
	struct buffer stack;
};

// The frames that are open at the start are known only in a key chunk.
void chunk_calls_begin(struct chunk_calls *calls, const struct encoder *encoder);
// Gives the calls in the order in which they end, and then those still open. False after the last.
bool chunk_calls_next(struct chunk_calls *calls, struct chunk_call *call);

static inline void chunk_calls_deinit(struct chunk_calls *calls)
{
	buffer_deinit(&calls->stack);
}
