// The inverted call tree: each name is a root, and its callers lie below it.
//
// Every node has the figures of its root's calls that came through that chain of callers. So a root
// has those of the name's tally, and a node's children add up to it, but for calls whose chain ends
// there. Time that lies in several calls of one name counts for the innermost. A chain is the path
// of the caller in the tree of paths.h, and so has its recursion folded.
#pragma once

#include "model/paths.h"

// The chains of a tree can grow with the square of its size, so no more nodes get their callers.
#define INVERTED_NODES_MAX 200000

struct inverted_options {
	bool by_cpu, by_self; // see path_cost()
	// How many nodes of the order get their callers; 0 for INVERTED_NODES_MAX and all roots.
	uint32_t rows;
};

struct inverted {
	struct paths paths; // with `callees`, and only for reading
	GArray *order;      // as of paths_by_cost(), but near callers come before far ones
};

// Replays the selection. Its focus chooses the roots, and its depth limits this tree's levels.
struct inverted *inverted_create(struct query *query, const struct inverted_options *options,
				 GError **error);
