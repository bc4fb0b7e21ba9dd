// Goes through two runs side by side, and finds where they differ.
#pragma once

#include "compare/pairing.h"
#include "compare/rejoin.h"

#define STACK_KEPT 1000

// A token, and the number of frames around it.
struct nested_token {
	struct token token;
	uint32_t depth;
};

struct difference {
	struct thread_pair threads;
	uint64_t time;   // in A if it has one there; for the order of differences
	uint64_t agreed; // calls of this thread before it
	uint32_t depth;
	// Arrays of struct nested_token:
	GArray *stack[2]; // the innermost STACK_KEPT frames, outermost first
	GArray *before;   // in A: the last calls and blocks that agreed
	GArray *next[2];  // the first token that differs, then calls and blocks
	uint32_t block;   // the site in A of the last block in the innermost frame, or SITE_UNKNOWN
	// If all differences are looked for:
	struct skipped skipped[2];
	bool rejoins;
};

struct comparison {
	// Given:
	struct query *pair[2];
	struct keys keys[2];
	bool all;
	size_t limit;   // of the differences kept
	size_t context; // calls kept before and after each

	// Found:
	GPtrArray *differences;         // struct difference, the earliest first
	bool has_more;                  // than the limit
	uint64_t calls, blocks, values; // that agreed
	GHashTable *texts;              // see compare/values.h
	uint64_t threads, different_threads;
	GPtrArray *caveats;
};

// Fills in what is found, and adds to `caveats`.
void comparison_run(struct comparison *comparison);

enum status comparison_status(const struct comparison *comparison);

void difference_destroy(void *data);

static inline const struct nested_token *nested_token_at(const GArray *tokens, size_t index)
{
	return &g_array_index(tokens, struct nested_token, index);
}

// NULL for a last token.
const struct site *token_site(const struct thread *thread, const struct token *token);
