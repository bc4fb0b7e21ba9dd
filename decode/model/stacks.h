// What a thread was inside: at one moment, or throughout the time of a span.
#pragma once

#include "model/paths.h"
#include "query/span_id.h"

struct stack {
	GArray *frames; // struct frame, the innermost first; the caller makes the array
	uint64_t now;   // when they were open
	bool suspended; // their task was
};

// Fills @stack with the open frames of @thread at the time *@at, or at its end if @at is NULL.
void stack_find(struct stack *stack, struct query *query, const struct thread *thread,
		const uint64_t *at);

// The time that a thread spent in one call path, with the same locks.
struct thread_state {
	uint32_t path;
	bool suspended;
	const struct name *awaited, *held; // locks, or NULL
	struct times times;                // without `self`
};

// A set of struct thread_state that takes no account of `times`, and frees its members.
GHashTable *thread_states_create(void);

// Return: a list of the struct thread_state of @thread while @span was open, the longest first.
// They last until @states, from thread_states_create(), is used again. Their paths are added to
// @paths.
GList *thread_states_find(GHashTable *states, struct query *query, const struct thread *thread,
			  const struct found_span *span, struct paths *paths);
