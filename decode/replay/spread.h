// Estimates the times of a sparse chunk's steps that have none. A *slice* is the time from one step
// to the next, and belongs to the frame that is innermost then. The slices between two known times
// share that time by the weights of their frames' sites.
#pragma once

#include "common/format/chunk.h"
#include "replay/event.h"

// All zeroes is ready for use.
struct spreader {
	struct buffer weights, stack;
	uint32_t chunks; // so far
};

void spreader_deinit(struct spreader *spreader);

// A chunk whose stack has been checked.
struct sparse_chunk {
	const struct trace *trace;
	const struct chunk_head *head;
	const uint32_t *codes;
	const struct mark *marks;
	struct cursor skips;
	const uint64_t *stamps; // the times that are known
};

// Fills @times. Return: false if the chunk is damaged.
bool spread(struct spreader *spreader, struct sparse_chunk chunk, uint64_t *times);
