// Finds where two threads that have diverged agree again. That can be only in the frame in which
// they diverged, and at the latest when that frame ends.
#pragma once

#include "compare/tokens.h"

// What one side did alone.
struct skipped {
	uint64_t tokens, calls;
};

// Skips tokens on each side until they agree. Return: false if a last token came first.
bool rejoin(struct tokens sides[2], struct skipped skipped[2]);
