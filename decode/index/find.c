#include "index/find.h"

#include "base/order.h"
#include "model/profile.h"

// No hit in `node` has a lower cost than `bound`.
struct candidate {
	uint64_t bound;
	const struct node *node;
};

struct finder {
	const struct find *find;
	const struct thread *thread;
	GSequence *queue; // struct candidate, the lowest bound first
	GArray *cells;
	struct hit best;
};

static uint64_t cost_of(const struct find *find, uint64_t start, uint64_t length)
{
	return find->order == FIND_NEXT ? start : find->order == FIND_PREVIOUS ? ~start : ~length;
}

static int compare_hits(const struct hit *a, const struct hit *b)
{
	return compare_u64(a->start, b->start)
		       ?: compare_u64(a->thread ? a->thread->index + 1 : 0,
				      b->thread ? b->thread->index + 1 : 0)
		       ?: compare_u64(a->id, b->id);
}

static void offer(struct finder *finder, struct hit hit)
{
	const struct find *find = finder->find;
	int sign = find->order == FIND_PREVIOUS ? -1 : 1;

	if (find->order == FIND_LONGEST ? !finder->best.thread || hit.length > finder->best.length
					: sign * compare_hits(&hit, &find->after) > 0 &&
						  (!finder->best.thread ||
						   sign * compare_hits(&hit, &finder->best) < 0))
		finder->best = hit;
}

static ALWAYS_INLINE void take_call(void *data, struct frame *frame,
				    G_GNUC_UNUSED struct frame *parent)
{
	struct finder *finder = data;
	const struct find *find = finder->find;
	uint64_t length = frame_duration(frame);

	if (!find->pattern.names || !find->pattern.names[frame->name] || length < find->least ||
	    length > find->most || !frame->id)
		return;
	if (!find->whole || (!(frame->flags & FRAME_NOT_WHOLE) && frame->start >= find->from &&
			     frame->end <= find->to))
		offer(finder, (struct hit){ finder->thread, frame->start, frame->id, length });
}

static void take_event(void *data, const struct event *event)
{
	struct finder *finder = data;
	const struct find *find = finder->find;
	const struct frame *span = event->mark.span;

	if (event->kind != EVENT_MARK || !(find->marks & mark_bit(event->mark.kind)) ||
	    !find->pattern.matches_mark(find->pattern.data, event))
		return;
	if (find->wants_mark)
		offer(finder, (struct hit){ finder->thread, event->time });
	else if (span && span->id)
		offer(finder, (struct hit){ finder->thread, span->start, span->id });
}

static void search_leaf(struct finder *finder, struct walker *walker, const struct node *leaf)
{
	static const struct visitor visitor = { NULL, take_call, take_event };
	struct replay replay = leaf_open(walker, leaf);

	finder->thread = leaf->thread;
	replay_visit(&replay, &visitor, finder);
	walk_destroy(replay.walk);
}

static bool may_match(const struct find *find, const struct trace *trace, const struct cell *cell)
{
	uint64_t octaves = (octave_bit(find->most) * 2 - 1) & ~(octave_bit(find->least) - 1);

	if (cell->kind != CELL_SITE)
		return cell->kind == (find->wants_mark ? CELL_MARKS : CELL_VALUES) &&
		       find->marks & mark_bit(cell->row);
	return find->pattern.names &&
	       find->pattern.names[trace_site(trace, cell->site)->name->index] &&
	       cell->length >= find->least && cell->octaves & octaves &&
	       (!find->whole || (cell->end >= find->from && cell->start <= find->to));
}

// Lowers *@bound to the least cost of a hit in @cell. Return: false if it has none on the right
// side.
static bool lower_bound(const struct find *find, const struct cell *cell, uint64_t *bound)
{
	uint64_t after = find->after.start;

	if ((find->order == FIND_NEXT && cell->end < after) ||
	    (find->order == FIND_PREVIOUS && cell->start > after))
		return false;

	uint64_t nearest = CLAMP(after, cell->start, cell->end);

	*bound = min_u64(*bound, cost_of(find, nearest, min_u64(cell->length, find->most)));
	return true;
}

static int by_bound(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return compare_u64(((const struct candidate *)a)->bound,
			   ((const struct candidate *)b)->bound);
}

static void consider(struct finder *finder, const struct node *node)
{
	const struct find *find = finder->find;
	struct candidate candidate = { UINT64_MAX, node };
	bool has_any = false;

	if (node_is_ready(node)) {
		node_cells(node, finder->cells,
			   1u << CELL_SITE | 1u << CELL_VALUES | 1u << CELL_MARKS);
		EACH_ELEMENT (const struct cell, cell, finder->cells)
			has_any |= may_match(find, node->thread->trace, cell) &&
				   lower_bound(find, cell, &candidate.bound);
	} else {
		const struct cell anything = { .end = node->to, .length = UINT64_MAX };

		has_any = lower_bound(find, &anything, &candidate.bound);
	}
	if (has_any)
		g_sequence_insert_sorted(finder->queue, g_memdup2(&candidate, sizeof(candidate)),
					 by_bound, NULL);
}

// Of equally long calls any will do, but hits that start together have an order.
static bool is_settled(const struct finder *finder, uint64_t bound)
{
	uint64_t cost = cost_of(finder->find, finder->best.start, finder->best.length);

	return finder->best.thread &&
	       (bound > cost || (bound == cost && finder->find->order == FIND_LONGEST));
}

struct hit index_find(const struct index *index, struct walker *walker, const struct find *find)
{
	g_autoptr(GSequence) queue = g_sequence_new(g_free);
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
	struct finder finder = { find, .queue = queue, .cells = cells };

	EACH_POINTER (const struct thread, thread, index->run->threads)
		if (!find->trace || thread->trace == find->trace)
			consider(&finder, index->roots[thread->index]);
	while (!g_sequence_is_empty(queue) && !walker_is_cancelled(walker)) {
		GSequenceIter *first = g_sequence_get_begin_iter(queue);
		struct candidate next = *(struct candidate *)g_sequence_get(first);

		if (is_settled(&finder, next.bound))
			break;
		g_sequence_remove(first);
		if (!next.node->children)
			search_leaf(&finder, walker, next.node);
		for (unsigned i = 0; i < next.node->child_count; i++)
			consider(&finder, &next.node->children[i]);
	}
	return finder.best;
}
