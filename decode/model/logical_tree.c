#include "model/logical_tree.h"

#include "base/units.h"
#include "render/message.h"

// The `user` of frames and links is a struct descendant.
static struct descendant *descendant_at(uint64_t user)
{
	return (struct descendant *)(uintptr_t)user;
}

static struct descendant *descent_add(struct descent *descent, const struct event *event)
{
	uint32_t above = event->depth - (event->kind == EVENT_ENTER);
	struct descendant *caller = above ? descendant_at(event->stack[above - 1].user) : NULL;
	struct descendant *parent = caller ? caller : &descent->roots[event->thread->index];
	struct descendant *added = g_new(struct descendant, 1);

	if (descent->all->len == DESCENT_MAX)
		fail("--calls --logical lists at most %s calls and marks; select fewer with "
		     "--span, --where or --focus",
		     human_count(DESCENT_MAX).text);
	if (event->under)
		parent = descendant_at(event->under->user);
	*added = (struct descendant){
		.parent = parent,
		.thread = event->thread,
		.frame = caller ? caller->frame : NULL,
		.depth = parent->depth + (parent->is_call || !parent->parent),
		.handed = event->under,
		.time = event->time,
	};
	*(parent->last_child ? &parent->last_child->next : &parent->first_child) = added;
	parent->last_child = added;
	g_ptr_array_add(descent->all, added);
	return added;
}

static void take_enter(struct descent *descent, const struct event *event)
{
	struct descendant *added = descent_add(descent, event);

	added->is_call = true;
	added->frame = &added->call;
	event->stack[event->depth - 1].user = (uintptr_t)added;
}

static void take_mark(struct descent *descent, const struct event *event)
{
	const struct mark *mark = &event->mark;

	if (mark->kind == MARK_LINK || mark->kind == MARK_UNLINK || mark->kind == MARK_BLOCK)
		return;
	// A task first runs just before its span begins.
	if (mark->kind == MARK_RESUME && !event->depth)
		return;

	struct descendant *added = descent_add(descent, event);

	added->mark = *mark;
	added->mark.link = NULL;
	if (mark->values.size)
		added->mark.values.data = g_string_chunk_insert_len(
			descent->values, mark->values.data, (gssize)mark->values.size);
	if (mark->span)
		added->mark.span = descendant_at(mark->span->user)->frame;
	if (mark->kind == MARK_LINK_MADE)
		mark->link->user = (uintptr_t)added;
}

struct descent *descent_create(struct query *query)
{
	struct replay *replay = query_replay(query, REPLAY_BY_LINK);
	struct descent descent = { g_new0(struct descendant, query->run->threads->len),
				   g_ptr_array_new_with_free_func(g_free),
				   g_string_chunk_new(1 << 16) };

	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_ENTER) {
			take_enter(&descent, event);
		} else if (event->kind == EVENT_MARK) {
			take_mark(&descent, event);
		} else {
			const struct frame *frame = &event->stack[event->depth - 1];

			descendant_at(frame->user)->call = *frame;
		}
	}
	return g_memdup2(&descent, sizeof(descent));
}

void descent_destroy(struct descent *descent)
{
	g_free(descent->roots);
	g_ptr_array_unref(descent->all);
	g_string_chunk_free(descent->values);
	g_free(descent);
}

const struct descendant *descendant_next(const struct descendant *descendant)
{
	if (descendant->first_child)
		return descendant->first_child;
	while (descendant && !descendant->next)
		descendant = descendant->parent;
	return descendant ? descendant->next : NULL;
}

struct event descendant_event(const struct descendant *descendant)
{
	struct event event = {
		.kind = descendant->is_call ? EVENT_ENTER : EVENT_MARK,
		.time = descendant->time,
		.thread = descendant->thread,
		.stack = descendant->frame,
		.depth = descendant->frame != NULL,
	};

	if (!descendant->is_call)
		event.mark = descendant->mark;
	return event;
}
