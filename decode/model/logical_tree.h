// The calls and marks of a selection in the order of the logical tree. Work that was handed over
// runs apart from where it belongs, so unlike any other analysis this one holds them all in memory.
#pragma once

#include "query/query.h"

#define DESCENT_MAX 4000000

// A call, or a mark.
struct descendant {
	struct descendant *parent, *first_child, *last_child, *next;
	struct thread *thread;
	struct frame *frame; // the call; for a mark the innermost one around it, or NULL
	uint32_t depth;      // of the line; what a MARK_LINK_MADE handed over has that mark's
	bool is_call, handed;
	uint64_t time;
	union {
		struct frame call;
		struct mark mark;
	};
};

typedef struct descent {
	struct descendant *roots; // by thread index: its children are what no link places elsewhere
	GPtrArray *all;
	GStringChunk *values;
} descent_t; // g_autoptr() needs a name of one word

// Replays the selection. Ends the program past DESCENT_MAX calls and marks.
struct descent *descent_create(struct query *query);
void descent_destroy(struct descent *descent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(descent_t, descent_destroy)

// The next one depth first, or NULL. Start from one of the roots.
const struct descendant *descendant_next(const struct descendant *descendant);

// As the replay gave it, but with only the innermost frame on the stack, and that one complete.
struct event descendant_event(const struct descendant *descendant);
