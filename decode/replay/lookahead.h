// Finds when frames end, before they begin. Within a chunk that takes one more pass. For a frame
// that outlives its chunk, the heads tell which later chunk closes it, and only that is unpacked.
#pragma once

#include "replay/steps.h"

struct span_end {
	uint64_t end;
	uint32_t flags;
};

// Ready for use once the first two members are set, and the rest are zero.
struct lookahead {
	struct unpacker *unpacker;
	const struct thread *thread;
	GArray *ends; // struct span_end, in the order in which the frames begin
	size_t taken;
	GArray *open; // indexes into `ends`
	struct steps later;
};

void lookahead_deinit(struct lookahead *ahead);

// Starts afresh, with the ends of @count frames above @depth that are open before @chunk. If
// @is_joined, they are those that it begins with, whatever is missing before it.
void lookahead_add_frames(struct lookahead *ahead, size_t chunk, size_t depth, size_t count,
			  bool is_joined);

// Adds the ends of the frames that begin in @steps, which are those of @chunk.
void lookahead_add_steps(struct lookahead *ahead, size_t chunk, const struct steps *steps);

static inline struct span_end lookahead_peek(const struct lookahead *ahead)
{
	return g_array_index(ahead->ends, struct span_end, ahead->taken);
}

static inline struct span_end lookahead_take(struct lookahead *ahead)
{
	return g_array_index(ahead->ends, struct span_end, ahead->taken++);
}
