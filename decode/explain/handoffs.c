#include "explain/handoffs.h"

#include "replay/links.h"

#define PRUNE_MIN 1024

struct made_link {
	struct pair key; // the trace's index, and the link's id
	struct handoff handoff;
};

struct worker {
	GArray *stack; // struct handoff, by depth; NULL until the thread takes up a link
	uint64_t time; // of its last event
};

struct handoffs {
	struct pool *pool;
	struct paths *paths;
	struct links *links;
	GHashTable *made;  // struct made_link
	unsigned prune_at; // when there are this many, those whose calls have ended are forgotten
	struct worker *workers; // by thread index
};

struct handoffs *handoffs_create(const struct query *query, struct paths *paths)
{
	struct pool *pool = query->pool;
	struct handoffs *handoffs = pool_new(pool, struct handoffs, 1);

	*handoffs = (struct handoffs){ pool,
				       paths,
				       pool_keep(pool, links_create(), links_destroy),
				       pool_table(pool, pairs_create(g_free)),
				       PRUNE_MIN,
				       pool_new(pool, struct worker, query->run->threads->len) };
	return handoffs;
}

// The handoff that the thread was working on just before @event.
static struct handoff current_handoff(const struct handoffs *handoffs, const struct event *event)
{
	const GArray *stack = handoffs->workers[event->thread->index].stack;
	uint32_t depth = event_depth_above(event);

	return stack && depth < stack->len ? g_array_index(stack, struct handoff, depth)
					   : (struct handoff){ 0 };
}

// The handoff that a span or a link belongs to if it begins at @event.
static struct handoff next_handoff(const struct handoffs *handoffs, const struct event *event)
{
	const struct taken_link *taken = links_above(handoffs->links, event);

	if (!taken)
		return current_handoff(handoffs, event);

	const struct made_link *made =
		pairs_find(handoffs->made, event->thread->trace->index, taken->id);

	return made ? made->handoff : (struct handoff){ 0 };
}

static int has_ended(void *made, G_GNUC_UNUSED void *same, void *now)
{
	return ((struct made_link *)made)->handoff.until <= *(uint64_t *)now;
}

static void hand_over(struct handoffs *handoffs, const struct event *event, struct handoff handoff)
{
	if (handoff.until <= event->time)
		return;

	struct made_link *made = pairs_get(handoffs->made, event->thread->trace->index,
					   mark_number(&event->mark), sizeof(*made));

	made->handoff = handoff;
	if (g_hash_table_size(handoffs->made) < handoffs->prune_at)
		return;
	g_hash_table_foreach_remove(handoffs->made, has_ended, (void *)&event->time);
	handoffs->prune_at = PRUNE_MIN + 2 * g_hash_table_size(handoffs->made);
}

static void take_enter(struct handoffs *handoffs, const struct event *event, GArray *stack)
{
	struct handoff handoff = next_handoff(handoffs, event);

	if (handoff.until > event->time)
		handoff.path = paths_child(handoffs->paths, handoff.path, event_frame(event));
	g_array_set_size(stack, event->depth);
	g_array_append_val(stack, handoff);
}

uint64_t handoffs_take(struct handoffs *handoffs, const struct event *event,
		       const struct handoff *own, struct handoff *ran)
{
	struct worker *worker = &handoffs->workers[event->thread->index];
	enum mark_kind kind = event->kind == EVENT_MARK ? event->mark.kind : 0;
	uint64_t since = worker->time;

	*ran = current_handoff(handoffs, event);
	worker->time = event->time;
	if (kind == MARK_LINK && !worker->stack)
		worker->stack = pool_array(handoffs->pool, struct handoff);
	if (kind == MARK_LINK_MADE)
		hand_over(handoffs, event, own ? *own : next_handoff(handoffs, event));
	else if (worker->stack && event->kind == EVENT_ENTER)
		take_enter(handoffs, event, worker->stack);
	else if (worker->stack)
		links_take(handoffs->links, event);
	// Work that a call's own thread does counts as that call's own time.
	if (ran->owner == event->thread)
		return 0;
	return min_u64(event->time, ran->until) - min_u64(since, ran->until);
}
