// The call paths of a run, threads merged: a tree with a node for each distinct stack.
//
// Recursion is folded. A call of a name that is already on its path is counted in that outer node,
// and so are the calls it makes. A back edge marks where it happened: a leaf that points to the
// outer node. So self times add up to the root's total, and no node has more time than its parent.
//
// In the logical tree, work that was handed over lies under the span that handed it over. Its time
// is no part of that span's, and may be more.
#pragma once

#include "query/query.h"
#include "replay/marks.h"

#define PATH_ROOT 0
// No path is longer, since output that repeats each one grows with the square of the depth.
#define PATH_DEPTH_MAX 2048
#define PATH_COLORED (1u << 24)

struct path {
	const struct site *site; // the first one seen; NULL for the root
	uint64_t calls;          // of a back edge: those that its target counts too
	struct times times;      // `total` counts a recursion once; a back edge has no `self`
	uint32_t open, deepest;  // calls open at once: now, and at most if more than one
	uint64_t errors;         // calls with an error status
	uint64_t unwound;        // calls that ended without an exit
	uint32_t inherited;      // frames that forked children took over, which are no calls
	uint32_t parent;         // comes earlier in the table
	uint32_t target;         // itself, unless it is a back edge
	uint32_t depth;
	uint32_t flags;                     // enum frame_flag, of any of its calls
	uint32_t first_child, next_sibling; // PATH_ROOT for none; set by paths_build_tree()
	uint32_t color;                     // the last one given: PATH_COLORED and 0xRRGGBB, or 0
	uint32_t key;                       // tells it from its siblings; 0 for the root
	bool handed;                        // its parent handed it over, by rec_link() or as a task
};

// What a node of an inverted tree has besides: see model/inverted.h.
struct callee {
	const struct name *name; // of its root, whose calls it counts
	const struct site *call; // of its parent, as the node called it; NULL for a root
	bool is_cut;             // it has callers that are not in the tree
};

struct paths {
	struct path *nodes;
	uint32_t count;
	bool folded;                  // there is a back edge
	bool flattened;               // one leads to no outer call, but to a node at PATH_DEPTH_MAX
	bool by_cpu;                  // for the caller to set: see path_cost()
	bool by_self;                 // likewise
	const struct callee *callees; // by node, if the tree is inverted; else NULL
	uint32_t *innermost, names;   // for paths_create_counted(): a zeroed word for each name
	struct path_slot *slots;
	size_t slot_mask;
	uint32_t exact_depth;
	bool any_depth;          // PATH_DEPTH_MAX does not apply
	struct callers *callers; // while it is filled, with --callers
};

// Replays the selection. Recursion is folded only where it goes deeper than @exact_depth.
struct paths *paths_create(struct query *query, uint32_t exact_depth, GError **error);

// For output that names each node once: recursion is always folded, and a path has any length.
struct paths *paths_create_tree(struct query *query, GError **error);

// The same nodes, with the figures that the `take`, `give_up` and `adopt` of @counter put in them.
struct reducer;
struct paths *paths_create_counted(struct query *query, const struct reducer *counter,
				   GError **error);

// For such a counter: the node of @frame under @parent, which may be a back edge.
uint32_t paths_step(struct paths *paths, uint32_t parent, const struct frame *frame);

// A table with only the root, for models that keep their own figures by node. paths_child() and
// paths_locate() fill it.
struct paths *paths_create_empty(const struct query *query, uint32_t exact_depth);

// Return: false if there were more call paths than the table can hold. Ask once it is filled.
bool paths_fit(const struct paths *paths, GError **error);

// Sets FRAME_SELF_ESTIMATED in a table that paths_child() has filled.
void paths_flag_estimates(struct paths *paths);

// The node that counts @frame, called from @parent.
uint32_t paths_child(struct paths *paths, uint32_t parent, const struct frame *frame);

// The node of the event's innermost frame. Keeps it in the `user` of the frames.
uint32_t paths_locate(struct paths *paths, const struct event *event);

// "main > parse > lex", with the middle of a long one left out. Not escaped. The caller frees it.
char *path_text(const struct paths *paths, uint32_t node);

// The names from the root to @node, and then NULL. The caller frees the array.
const char **path_names(const struct paths *paths, uint32_t node);

static inline bool path_is_back_edge(const struct paths *paths, const struct path *path)
{
	return &paths->nodes[path->target] != path;
}

// For a visitor that keeps each node in the low half of frame->user.
static inline void paths_mark(void *data, const struct event *event)
{
	const struct mark *mark = &event->mark;
	struct paths *paths = data;

	if (event->kind != EVENT_MARK)
		return;
	if (mark_fails_span(mark))
		paths->nodes[(uint32_t)mark->span->user].errors++;
	else if (mark->kind == MARK_COLOR && mark->span)
		paths->nodes[(uint32_t)mark->span->user].color =
			PATH_COLORED | (mark_number(mark) & 0xffffff);
}

// As estimate_flags().
static inline uint32_t path_estimates(const struct path *path)
{
	return path->site ? estimate_flags(path->site->name, path->flags) : 0;
}

// The name whose calls @path counts.
static inline const struct name *path_callee(const struct paths *paths, const struct path *path)
{
	return paths->callees ? paths->callees[path - paths->nodes].name : path->site->name;
}

// The site that says where those calls came from, or NULL.
static inline const struct site *path_call(const struct paths *paths, const struct path *path)
{
	return paths->callees ? paths->callees[path - paths->nodes].call : path->site;
}

static inline bool path_is_cut(const struct paths *paths, const struct path *path)
{
	return paths->callees && paths->callees[path - paths->nodes].is_cut;
}

// All that an output must say of @path.
static inline uint32_t path_shown_flags(const struct paths *paths, const struct path *path)
{
	return (path->flags & ~(uint32_t)FRAME_SELF_ESTIMATED) |
	       estimate_flags(path_callee(paths, path), path->flags);
}

static inline uint64_t path_self_cost(const struct paths *paths, const struct path *path)
{
	return paths->by_cpu ? times_self_cpu(path->times) : path->times.self;
}

static inline uint64_t path_cost(const struct paths *paths, const struct path *path)
{
	if (paths->by_self)
		return path_self_cost(paths, path);
	return paths->by_cpu ? times_cpu(path->times) : path->times.total;
}

// Indexes of all but the root, costliest first; a parent precedes its children. Caller frees.
GArray *paths_by_cost(const struct paths *paths);

// Makes a tree of the nodes in @order, siblings in that order. It must hold their parents too.
void paths_build_tree(struct paths *paths, const GArray *order);

// After paths_build_tree(): the node after @path, depth first, or NULL. Start from the root.
const struct path *path_next(const struct paths *paths, const struct path *path);
