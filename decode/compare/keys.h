// A key is a number that stands for the same thing in both runs. Calls share one if they have the
// same `key`, and basic blocks if they have the same address in the same build.
#pragma once

#include "query/caveats.h"
#include "query/query.h"

enum {
	KEY_RETURN,
	KEY_UNWIND, // a frame ended without returning
	KEY_END,    // of the thread's trace
	KEY_GAP,    // what comes next is not known
	KEY_FIRST,  // from here on, calls are even and blocks are odd
};

#define KEY_VALUE (1u << 31)   // is set in the key of a value, which is odd
#define KEY_IGNORED KEY_RETURN // of a block

static inline bool key_is_call(uint32_t key)
{
	return (key >= KEY_FIRST) & !(key & 1);
}

static inline bool key_is_value(uint32_t key)
{
	return key & KEY_VALUE;
}

static inline bool key_is_last(uint32_t key)
{
	return key - KEY_END < KEY_FIRST - KEY_END;
}

// How a token with @key changes the depth of the stack. @key must not be a last one.
static inline int key_effect(uint32_t key)
{
	return (int)key_is_call(key) - (int)(key < KEY_END);
}

enum block_matching {
	BLOCKS_BY_ADDRESS, // only in builds that both runs have
	BLOCKS_BY_LINE,    // in other builds too, by function and line within it
	BLOCKS_NEVER,
};

// The keys of one run. The arrays go by name index.
struct keys {
	uint32_t *of;
	const struct name **opens; // the function that a block is the first of, or NULL
	bool has_blocks;           // that are compared
	bool has_values;           // likewise
	bool skips_blocks;         // for want of the same build in the other run
};

void keys_init(struct keys keys[2], struct query *const pair[2], enum block_matching matching);
