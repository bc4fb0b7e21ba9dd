// One thread as a sequence of moves: calls, their ends, and basic blocks. It ends with one move
// whose key_is_last(), which is never taken.
#pragma once

#include "compare/keys.h"

#define MOVES_BATCH 256

struct move {
	uint32_t key;
	uint32_t site;
	uint64_t id; // of the span; for a block, how many before it have the same time
	uint64_t time;
};

// Numbers the blocks that share a time. All zeroes is ready for use.
struct block_counter {
	uint64_t time, count;
};

static inline uint64_t block_counter_next(struct block_counter *counter, uint64_t time)
{
	if (counter->time != time)
		*counter = (struct block_counter){ time, 0 };
	return counter->count++;
}

struct moves {
	struct move *window; // what lies ahead is from `at` up to `end`
	size_t at, end, capacity;
	struct walk *walk; // NULL once the last move is in the window
	const struct keys *keys;
	uint32_t last_key; // unless a gap comes first
	struct block_counter blocks;
};

// @thread is NULL if the run has none to pair with the other's.
void moves_init(struct moves *moves, const struct query *query, const struct keys *keys,
		struct thread *thread);
void moves_deinit(struct moves *moves);

// Brings @count moves into the window, or all that are left. Return: how many it holds.
size_t moves_look(struct moves *moves, size_t count);

static inline const struct move *moves_next(const struct moves *moves)
{
	return &moves->window[moves->at];
}
