// Where the counter steps coarsely, a few deltas make up nearly all. Each then takes half a byte,
// and zstd has half as many bytes to code.
#pragma once

#include "common/format/chunk.h"

struct palette {
	uint8_t deltas[HALF_LONG + 1]; // for which half a byte stands
	struct buffer halves, longs;   // take the place of the two columns of deltas
};

// Fills @palette from a chunk's two columns. Return: false if the chunk is better without one.
bool palette_apply(struct palette *palette, struct text column, struct text long_column,
		   bool vectors);
