// Where in the source the tokens of a difference are.
#pragma once

#include "compare/align.h"
#include "symbols/code.h"

// A member that is not known is zero. Without a file, all are.
struct location {
	const char *file;
	uint32_t line, column;
};

// Where the function or span of @site is defined, or where the block begins.
struct location site_location(struct codes *codes, const struct site *site);

// The branch that the two runs took differently, if they went on to different blocks.
struct location branch_location(struct codes *codes, const struct difference *difference);
