#include "model/logical_tree.h"

#include "replay/links.h"

// The `user` of frames and links is a struct logical_node.
static struct logical_node *logical_node_at(uint64_t user)
{
	return (struct logical_node *)(uintptr_t)user;
}

static struct logical_node *logical_tree_add(struct logical_tree *tree, const struct event *event)
{
	uint32_t above = event_depth_above(event);
	struct logical_node *caller = above ? logical_node_at(event->stack[above - 1].user) : NULL;
	struct logical_node *parent = caller ? caller : &tree->roots[event->thread->index];
	struct logical_node *added = g_new(struct logical_node, 1);

	if (event->under)
		parent = logical_node_at(event->under->user);
	*added = (struct logical_node){
		.parent = parent,
		.thread = event->thread,
		.frame = caller ? caller->frame : NULL,
		.depth = parent->depth + (parent->is_call || !parent->parent),
		.handed = event->under,
		.time = event->time,
	};
	*(parent->last_child ? &parent->last_child->next : &parent->first_child) = added;
	parent->last_child = added;
	g_ptr_array_add(tree->all, added);
	return added;
}

static void take_enter(struct logical_tree *tree, const struct event *event)
{
	struct logical_node *added = logical_tree_add(tree, event);

	added->is_call = true;
	added->frame = &added->call;
	event->stack[event->depth - 1].user = (uintptr_t)added;
}

static void take_mark(struct logical_tree *tree, const struct event *event)
{
	const struct mark *mark = &event->mark;

	if (mark->kind == MARK_LINK || mark->kind == MARK_UNLINK || mark->kind == MARK_BLOCK)
		return;
	// A task first runs just before its span begins.
	if (mark->kind == MARK_RESUME && !event->depth)
		return;

	struct logical_node *added = logical_tree_add(tree, event);

	added->mark = *mark;
	added->mark.link = NULL;
	if (mark->values.size)
		added->mark.values.data = g_string_chunk_insert_len(tree->values, mark->values.data,
								    (gssize)mark->values.size);
	if (mark->span)
		added->mark.span = logical_node_at(mark->span->user)->frame;
	if (mark->kind == MARK_LINK_MADE)
		mark->link->user = (uintptr_t)added;
}

struct logical_tree *logical_tree_create(struct query *query, GError **error)
{
	struct replay *replay = query_replay(query, REPLAY_BY_LINK);
	struct logical_tree *tree = pool_new(query->pool, struct logical_tree, 1);

	tree->roots = pool_new(query->pool, struct logical_node, query->run->threads->len);
	tree->all = pool_pointers(query->pool, g_ptr_array_new_with_free_func(g_free));
	tree->values = pool_strings(query->pool);
	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_ENTER) {
			take_enter(tree, event);
		} else if (event->kind == EVENT_MARK) {
			if (!mark_is_routine(&event->mark))
				take_mark(tree, event);
		} else {
			const struct frame *frame = &event->stack[event->depth - 1];

			logical_node_at(frame->user)->call = *frame;
		}
		if (tree->all->len > LOGICAL_TREE_MAX) {
			set_error(error,
				  "--calls --logical lists at most %s calls and marks; select "
				  "fewer with --span, --where or --focus",
				  human_count(LOGICAL_TREE_MAX).text);
			return NULL;
		}
	}
	return tree;
}

const struct logical_node *logical_node_next(const struct logical_node *node)
{
	if (node->first_child)
		return node->first_child;
	while (node && !node->next)
		node = node->parent;
	return node ? node->next : NULL;
}

struct event logical_node_event(const struct logical_node *node)
{
	struct event event = {
		.kind = node->is_call ? EVENT_ENTER : EVENT_MARK,
		.time = node->time,
		.thread = node->thread,
		.stack = node->frame,
		.depth = node->frame != NULL,
	};

	if (!node->is_call)
		event.mark = node->mark;
	return event;
}
