// What work inherits from the span that it was handed off in: its W3C trace, and sampling's choice.
// Remote spans and links each set a context until they end.
// Context: the thread itself and its signal handlers. No system call.
#pragma once

#include "policy/sample.h"

// The outermost and the innermost ones are remembered. In those between, no trace is known.
#define CONTEXT_DEPTH_MAX 4

struct context {
	uint64_t trace[2]; // zeroes outside any
	enum sample_state sample;
};

struct contexts {
	struct context now; // `sample` counts only while these are not a thread's
	uint32_t depth;
	struct {
		uint64_t owner;
		struct context before;
	} saved[CONTEXT_DEPTH_MAX];
};

struct context context_get(void);

// Sets @context until context_pop(@owner). That ignores an owner that it does not know.
void context_push(uint64_t owner, struct context context);
void context_pop(uint64_t owner);

// Swaps the thread's contexts with a task's.
void context_exchange(struct contexts *other);
