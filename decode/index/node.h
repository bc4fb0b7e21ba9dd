// The index has a tree for each thread. A leaf is a few chunks, and any other node a few nodes. A
// node's summary has the cells of the calls that end in it, and of its marks.
#pragma once

#include <stdatomic.h>

#include "index/cells.h"

struct node {
	const struct thread *thread;
	struct node *parent;
	struct node *children; // NULL in a leaf
	unsigned child_count;
	unsigned first_chunk, end_chunk;
	uint64_t from, to; // the times at which the chunks before it end, and its own
	uint64_t steps;
	uint64_t key; // a hash of its chunks' heads, which is the same whenever the trace is opened
	_Atomic unsigned missing; // children that have no summary
	_Atomic bool is_ready;
	// Once it is ready:
	GBytes *summary; // these three as varints, and then the packed cells
	uint64_t grain;
	uint64_t reach; // the earliest start of a cell
	uint64_t depth; // of the deepest call, from 1
};

static inline bool node_is_ready(const struct node *node)
{
	// ORDER(node_is_ready:A), pairs with publish:A. Whoever sees it ready sees its summary.
	return atomic_load_explicit(&node->is_ready, memory_order_acquire);
}

// The node that comes after @node and all below it, or NULL.
static inline const struct node *node_after(const struct node *node)
{
	while (node->parent && node == &node->parent->children[node->parent->child_count - 1])
		node = node->parent;
	return node->parent ? node + 1 : NULL;
}

static inline struct cursor node_summary(const struct node *node)
{
	size_t size;
	const char *data = g_bytes_get_data(node->summary, &size);

	return cursor_of((struct text){ data, size });
}

// Sets @cells to those of @node, which is ready, whose kinds are among the bits of @kinds.
static inline void node_cells(const struct node *node, GArray *cells, unsigned kinds)
{
	struct cursor packed = node_summary(node);

	for (int i = 0; i < 3; i++)
		cursor_varint(&packed);
	g_array_set_size(cells, 0);
	cells_unpack(cells, packed, node->from, kinds);
}
