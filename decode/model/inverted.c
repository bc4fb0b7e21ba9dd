// The replay fills a table of call paths, whose back edges have figures of their own. That is then
// turned over one node at a time, so a screenful costs little however many chains there are.
#include "model/inverted.h"

#include <stdlib.h>

#include "base/order.h"
#include "replay/parallel.h"

// The low half of frame->user is the call's node, which may be a back edge. The high half is that
// of the next call of its name further out, or PATH_ROOT.
static ALWAYS_INLINE struct path *open_frame(struct paths *paths, struct frame *frame,
					     const struct frame *parent)
{
	uint32_t node = paths_step(paths, paths->nodes[(uint32_t)parent->user].target, frame);
	uint32_t *innermost = &paths->innermost[frame->site->name->index];
	struct path *target = &paths->nodes[paths->nodes[node].target];

	if (unlikely(target->open++))
		target->deepest = MAX(target->deepest, target->open);
	frame->user = node;
	if (likely(frame_is_call(frame))) {
		frame->user |= (uint64_t)*innermost << 32;
		*innermost = node;
	}
	return &paths->nodes[node];
}

static ALWAYS_INLINE void close_frame(struct paths *paths, const struct frame *frame, uint64_t self)
{
	uint32_t outer = (uint32_t)(frame->user >> 32);
	struct times times = frame->times;

	times.self = self;
	paths->nodes[paths->nodes[(uint32_t)frame->user].target].open--;
	// An inherited frame is a caller and no call, but its time is part of the whole.
	if (unlikely(!frame_is_call(frame))) {
		paths->nodes[PATH_ROOT].times.self += self;
		return;
	}
	paths->innermost[frame->site->name->index] = outer;
	times_add(&paths->nodes[(uint32_t)frame->user].times, times);
	if (unlikely(outer)) {
		paths->nodes[outer].times.total -= times.total;
		times_subtract_shares(&paths->nodes[outer].times, times);
	}
}

static ALWAYS_INLINE void count_enter(void *paths, struct frame *frame, struct frame *parent)
{
	open_frame(paths, frame, parent)->calls += frame_is_call(frame);
}

static ALWAYS_INLINE void count_exit(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct paths *paths = data;
	struct path *path = &paths->nodes[(uint32_t)frame->user];

	if (unlikely(frame->flags) && frame_is_call(frame)) {
		path->flags |= frame->flags;
		path->unwound += !!(frame->flags & FRAME_UNWOUND);
	}
	close_frame(paths, frame, frame->times.self);
}

static void take_events(void *paths, struct replay *replay)
{
	static const struct visitor visitor = { count_enter, count_exit, paths_mark };

	replay_visit(replay, &visitor, paths);
}

static void give_up_frame(void *paths, struct frame *frame, G_GNUC_UNUSED struct frame *parent)
{
	close_frame(paths, frame, -times_in_children(frame->times));
}

static void adopt_frame(void *paths, struct frame *frame, struct frame *parent)
{
	open_frame(paths, frame, parent);
}

// The focus and the depth are about the inverted tree, which needs the callers that they leave out.
static struct paths *count_calls(struct query *query, GError **error)
{
	static const struct reducer counter = { .take = take_events,
						.give_up = give_up_frame,
						.adopt = adopt_frame };
	const struct selection given = query->selection;
	bool hides = false;

	for (unsigned i = 0; given.names && i < query->run->names->len; i++)
		hides |= given.names[i] & ~NAME_FOCUSED;
	query->selection.focus = false;
	query->selection.depth = 0;
	query->selection.names = hides ? given.names : NULL;

	struct paths *calls = paths_create_counted(query, &counter, error);

	query->selection = given;
	return calls;
}

// The calls of one node of `calls`, followed outwards.
struct chain {
	uint64_t key;    // equal for chains that share the next node
	uint32_t origin; // whose figures it carries
	uint32_t next;   // the next node of `calls` to be added, or PATH_ROOT at the end
	uint32_t last;   // the one before that, or PATH_ROOT at the start
};

// The chains that go through a node.
struct range {
	uint32_t first, count;
	uint32_t rank; // of its root among the roots, from 1
};

struct inversion {
	const struct query *query;
	const struct paths *calls;
	struct paths *paths;
	struct chain *chains;
	GArray *nodes, *callees, *ranges; // struct path, struct callee, struct range
	GTree *waiting;                   // indexes of the nodes that are not yet in the order
};

static struct range *range_of(const struct inversion *inversion, uint32_t node)
{
	return &g_array_index(inversion->ranges, struct range, node);
}

// By cost alone, a screen would hold one name's long chain, or many names and no caller.
static double urgency(const struct inversion *inversion, uint32_t node)
{
	const struct path *path = &inversion->paths->nodes[node];

	return (double)path_cost(inversion->paths, path) / path->depth / path->depth /
	       range_of(inversion, node)->rank;
}

// One who names a function wants all of its direct callers before any of theirs.
static uint32_t tier(const struct inversion *inversion, uint32_t node)
{
	return inversion->query->selection.focus ? MIN(inversion->paths->nodes[node].depth, 3) : 0;
}

static int by_urgency(const void *a, const void *b, void *inversion)
{
	uint32_t first = GPOINTER_TO_UINT(a), second = GPOINTER_TO_UINT(b);
	double left = urgency(inversion, first), right = urgency(inversion, second);

	return compare_u64(tier(inversion, first), tier(inversion, second))
		       ?: (left < right) - (left > right) ?: compare_u64(first, second);
}

static int by_key(const void *a, const void *b)
{
	const struct chain *first = a, *second = b;

	return compare_u64(first->key, second->key) ?: compare_u64(first->origin, second->origin);
}

// A caller has a node for each place that it calls from, if the query keeps those apart.
static uint64_t chain_key(const struct inversion *inversion, const struct chain *chain)
{
	const struct path *nodes = inversion->calls->nodes;

	if (!chain->next)
		return UINT64_MAX;
	return (uint64_t)nodes[chain->next].site->name->index << 32 | nodes[chain->last].key;
}

static void add_figures(struct path *sum, const struct paths *calls, const struct path *origin)
{
	sum->calls += origin->calls;
	times_add(&sum->times, origin->times);
	sum->errors += origin->errors;
	sum->unwound += origin->unwound;
	sum->flags |= origin->flags | (calls->nodes[origin->target].flags & FRAME_SELF_ESTIMATED);
	if (sum->depth == 1 && origin->color)
		sum->color = origin->color;
}

static void add_node(struct inversion *inversion, uint32_t parent, struct range range)
{
	const struct path *calls = inversion->calls->nodes;
	struct chain *chains = inversion->chains + range.first;
	struct paths *paths = inversion->paths;
	struct callee callee = { calls[chains->origin].site->name, calls[chains->last].site };
	struct path path = { .site = calls[chains->next].site,
			     .parent = parent,
			     .target = paths->count,
			     .depth = paths->nodes[parent].depth + 1 };

	for (struct chain *chain = chains; chain < chains + range.count; chain++) {
		add_figures(&path, inversion->calls, &calls[chain->origin]);
		path.deepest = MAX(path.deepest, calls[calls[chain->next].target].deepest);
		chain->last = chain->next;
		chain->next = calls[chain->next].parent;
		callee.is_cut |= chain->next && path.depth != inversion->query->selection.depth;
	}
	g_array_append_val(inversion->nodes, path);
	g_array_append_val(inversion->callees, callee);
	g_array_append_val(inversion->ranges, range);
	paths->nodes = (void *)inversion->nodes->data;
	paths->callees = (void *)inversion->callees->data;
	g_tree_insert(inversion->waiting, GUINT_TO_POINTER(paths->count++), NULL);
}

static void add_children(struct inversion *inversion, uint32_t parent)
{
	struct range range = *range_of(inversion, parent);
	struct chain *chains = inversion->chains + range.first;

	for (uint32_t i = 0; i < range.count; i++)
		chains[i].key = chain_key(inversion, &chains[i]);
	qsort(chains, range.count, sizeof(*chains), by_key);
	for (uint32_t at = 0, end = 0; at < range.count && chains[at].next; at = end) {
		while (end < range.count && chains[end].key == chains[at].key)
			end++;
		add_node(inversion, parent,
			 (struct range){ range.first + at, end - at, range.rank });
	}
	g_array_index(inversion->callees, struct callee, parent).is_cut = false;
}

// The root has the whole selection, and a chain for each node that the focus chooses.
static void add_root(struct inversion *inversion)
{
	const struct selection *selection = &inversion->query->selection;
	const struct paths *calls = inversion->calls;
	struct path root = { .times.self = calls->nodes[PATH_ROOT].times.self };
	struct range range = { .rank = 1 };

	for (uint32_t i = 1; i < calls->count; i++) {
		const struct path *path = &calls->nodes[i];

		root.calls += path->calls;
		root.times.self += path->times.self;
		root.times.self_away += path->times.self_away;
		if (path->calls &&
		    (!selection->focus || selection->names[path->site->name->index] & NAME_FOCUSED))
			inversion->chains[range.count++] = (struct chain){ .origin = i, .next = i };
	}
	// Only the sum of its shares is ever asked for.
	root.times.total = root.times.self;
	root.times.sched.unknown = root.times.self - times_self_cpu(root.times);
	g_array_append_val(inversion->nodes, root);
	g_array_append_val(inversion->callees, (struct callee){ 0 });
	g_array_append_val(inversion->ranges, range);
	inversion->paths->nodes = (void *)inversion->nodes->data;
	inversion->paths->callees = (void *)inversion->callees->data;
	inversion->paths->count = 1;
}

// Keeps the order of the waiting nodes, which are the roots.
static void rank_roots(struct inversion *inversion)
{
	uint32_t rank = 0;

	for (GTreeNode *at = g_tree_node_first(inversion->waiting); at; at = g_tree_node_next(at))
		range_of(inversion, GPOINTER_TO_UINT(g_tree_node_key(at)))->rank = ++rank;
}

// Return: whether a node is left without its callers.
static bool invert(struct inversion *inversion, GArray *order, uint32_t rows)
{
	const struct paths *paths = inversion->paths;
	bool is_cut = false;

	add_root(inversion);
	add_children(inversion, PATH_ROOT);
	rank_roots(inversion);
	for (GTreeNode *first; (first = g_tree_node_first(inversion->waiting));) {
		uint32_t node = GPOINTER_TO_UINT(g_tree_node_key(first));
		bool has_room =
			rows ? order->len < rows
			     : order->len < INVERTED_NODES_MAX || paths->nodes[node].depth == 1;

		g_tree_remove(inversion->waiting, GUINT_TO_POINTER(node));
		g_array_append_val(order, node);
		if (paths->callees[node].is_cut && has_room)
			add_children(inversion, node);
		is_cut |= paths->callees[node].is_cut;
	}
	return is_cut;
}

// The first pass met the waits of the whole selection, whatever the focus.
static void count_focused_waits(struct query *query)
{
	const struct anomalies counted = query->walker.anomalies;
	uint32_t depth = query->selection.depth;

	query->selection.depth = 0;
	for (struct replay *replay = query_replay(query, REPLAY_BY_THREAD); replay_next(replay);)
		continue;
	query->answer.waits = query->walker.anomalies.local.waits;
	query->answer.wait_ns = query->walker.anomalies.local.wait_ns;
	query->selection.depth = depth;
	query->walker.anomalies = counted;
}

// The figures are all those of the roots, so a caller's estimates have no bearing on them.
static void weigh(struct query *query, const struct inverted *inverted)
{
	const struct path *nodes = inverted->paths.nodes;

	query_answer_begin(query);
	EACH_ELEMENT (const uint32_t, node, inverted->order) {
		const struct path *path = &nodes[*node];

		if (path->depth == 1)
			query_answer_add(query, path->site->name, path->times);
		else
			query_answer_show(query, path->site->name, path->times);
	}
	if (query->selection.focus && query->answer.waits && query->answer.time &&
	    query->answer.wait_ns >= query->answer.time / NEGLIGIBLE)
		count_focused_waits(query);
}

struct inverted *inverted_create(struct query *query, const struct inverted_options *options,
				 GError **error)
{
	const struct paths *calls = count_calls(query, error);

	if (!calls)
		return NULL;

	struct inverted *inverted = pool_new(query->pool, struct inverted, 1);
	g_autofree struct chain *chains = g_new(struct chain, calls->count);
	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));
	struct inversion inversion = {
		.query = query,
		.calls = calls,
		.paths = &inverted->paths,
		.chains = chains,
		.nodes = pool_array(query->pool, struct path),
		.callees = pool_array(query->pool, struct callee),
		.ranges = ranges,
	};
	g_autoptr(GTree) waiting = g_tree_new_with_data(by_urgency, &inversion);

	inversion.waiting = waiting;
	inverted->paths.by_cpu = options->by_cpu;
	inverted->paths.by_self = options->by_self;
	inverted->order = pool_array(query->pool, uint32_t);
	if (invert(&inversion, inverted->order, options->rows) && !options->rows)
		query_warn(query,
			   "far callers are cut after %s rows; narrow it with --focus or --depth",
			   human_count(INVERTED_NODES_MAX).text);
	if (!inverted->order->len)
		query_found_nothing(query);
	weigh(query, inverted);
	return inverted;
}
