// The calls and marks of a selection in the order of the logical tree. Work that was handed over
// runs apart from where it belongs, so unlike any other analysis this one holds them all in memory.
#pragma once

#include "query/query.h"

#define LOGICAL_TREE_MAX 4000000

// A call, or a mark.
struct logical_node {
	struct logical_node *parent, *first_child, *last_child, *next;
	const struct thread *thread;
	struct frame *frame; // the call; for a mark the innermost one around it, or NULL
	uint32_t depth;      // of the line; what a MARK_LINK_MADE handed over has that mark's
	bool is_call, handed;
	uint64_t time;
	union {
		struct frame call;
		struct mark mark;
	};
};

struct logical_tree {
	struct logical_node
		*roots; // by thread index: its children are what no link places elsewhere
	GPtrArray *all;
	GStringChunk *values;
};

// Replays the selection. It is an error to have more than LOGICAL_TREE_MAX calls and marks.
struct logical_tree *logical_tree_create(struct query *query, GError **error);

// The next node, depth first, or NULL. Start from one of the roots.
const struct logical_node *logical_node_next(const struct logical_node *node);

// The event of @node. Its stack holds only the innermost frame, as that was at its exit.
struct event logical_node_event(const struct logical_node *node);
