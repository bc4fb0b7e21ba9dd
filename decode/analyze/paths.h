// The call paths of a run, threads merged: a tree with a node for each distinct stack.
//
// Recursion is folded. A call of a name that is already on its path is counted in that outer node,
// and so are the calls it makes. Where it happened stays as a link: a leaf that points to the outer
// node. So self times add up to the root's total, and no node has more time than its parent.
#pragma once

#include "cli/query.h"

#define PATH_ROOT 0

struct path {
	const struct site *site; // the first one seen; NULL for the root
	uint64_t calls;          // of a link: those that its target counts too
	uint64_t total;          // time with at least one of the calls open
	uint64_t self;           // zero for a link
	uint32_t parent;         // comes earlier in the table
	uint32_t target;         // itself, unless it is a link
	uint32_t depth;
	uint32_t flags;                     // enum frame_flag, of any of its calls
	uint32_t open, deepest;             // calls open at once: now, and at most
	uint32_t first_child, next_sibling; // PATH_ROOT for none; set by paths_link()
};

typedef struct paths {
	struct path *nodes;
	uint32_t count;
	bool folded; // there is a link
	struct path_slot *slots;
	uint32_t slot_bits;
	uint32_t exact_depth;
} paths_t; // g_autoptr() needs a name of one word

// Replays the selection. Recursion is folded only where it goes deeper than @exact_depth.
struct paths *paths_create(struct query *query, uint32_t exact_depth);
void paths_destroy(struct paths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(paths_t, paths_destroy)

static inline bool path_is_link(const struct paths *paths, const struct path *path)
{
	return &paths->nodes[path->target] != path;
}

// Indexes of all but the root, costliest first; a parent precedes its children. Caller frees.
GArray *paths_by_cost(const struct paths *paths);

// Makes a tree of the nodes in @order, siblings in that order. It must hold their parents too.
void paths_link(struct paths *paths, const GArray *order);

// The linked node after @path, depth first, or NULL. Start from the root.
const struct path *path_next(const struct paths *paths, const struct path *path);
