// One thread as a sequence of tokens: calls, their ends, basic blocks and values. It ends with one
// token whose key_is_last(), which is never taken.
#pragma once

#include "compare/keys.h"

#define TOKENS_BATCH 256

struct token {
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

struct tokens {
	struct token *window; // what lies ahead is from `at` up to `end`
	size_t at, end, capacity;
	struct walk *walk; // NULL once the last token is in the window
	const struct keys *keys;
	uint32_t last_key; // unless a gap comes first
	struct block_counter blocks;
	GString *scratch;
	uint64_t inherited; // of the calls not yet taken; they come first
};

// @thread is NULL if the run has none to pair with the other's.
void tokens_init(struct tokens *tokens, struct query *query, const struct keys *keys,
		 const struct thread *thread);
void tokens_deinit(struct tokens *tokens);

// The token of a MARK_ATTR has a hash of its key and @text, which this fills in. So comparing takes
// no memory. Addresses differ from run to run, and all but null count as one.
struct token value_token(const struct event *event, GString *text);

// Brings @count tokens into the window, or all that are left. Return: how many it holds.
size_t tokens_look(struct tokens *tokens, size_t count);

static inline const struct token *tokens_next(const struct tokens *tokens)
{
	return &tokens->window[tokens->at];
}
