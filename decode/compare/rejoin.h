// Where two threads that have parted go on alike. They can do so only in the frame in which they
// parted, and at the latest when that ends.
#pragma once

#include "compare/tokens.h"

// What one side did alone.
struct skipped {
	uint64_t tokens, calls;
};

// Takes from each side up to where they agree. Return: false if a last token came first.
bool rejoin(struct tokens sides[2], struct skipped skipped[2]);
