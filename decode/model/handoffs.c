#include "model/handoffs.h"

#define PRUNE_MIN 1024

struct handover {
	const struct trace *trace;
	uint64_t link;
	struct handoff handoff;
};

struct taken_link {
	uint64_t link;
	uint32_t depth;
};

struct worker {
	GArray *taken; // struct taken_link, the latest last; NULL until there is one
	GArray *stack; // struct handoff, by depth, from then on
	uint64_t time; // of its last event
};

struct handoffs {
	struct paths *paths;
	GHashTable *handovers; // by trace and link
	unsigned prune_at;     // with so many, those whose calls have ended are forgotten
	struct worker *workers;
	unsigned worker_count;
};

static unsigned handover_hash(const void *handover)
{
	return (unsigned)mix_u64(((const struct handover *)handover)->link);
}

static int handover_equal(const void *a, const void *b)
{
	const struct handover *left = a, *right = b;

	return left->link == right->link && left->trace == right->trace;
}

struct handoffs *handoffs_create(const struct run *run, struct paths *paths)
{
	struct handoffs handoffs = {
		.paths = paths,
		.handovers = g_hash_table_new_full(handover_hash, handover_equal, g_free, NULL),
		.prune_at = PRUNE_MIN,
		.workers = g_new0(struct worker, run->threads->len),
		.worker_count = run->threads->len,
	};

	return g_memdup2(&handoffs, sizeof(handoffs));
}

void handoffs_destroy(struct handoffs *handoffs)
{
	for (unsigned i = 0; i < handoffs->worker_count; i++) {
		g_clear_pointer(&handoffs->workers[i].taken, g_array_unref);
		g_clear_pointer(&handoffs->workers[i].stack, g_array_unref);
	}
	g_hash_table_unref(handoffs->handovers);
	g_free(handoffs->workers);
	g_free(handoffs);
}

static struct handoff handoff_at(const struct worker *worker, uint32_t depth)
{
	return worker->stack && depth < worker->stack->len
		       ? g_array_index(worker->stack, struct handoff, depth)
		       : (struct handoff){ 0 };
}

static const struct taken_link *last_taken(const struct worker *worker)
{
	if (!worker->taken->len)
		return NULL;
	return &g_array_index(worker->taken, struct taken_link, worker->taken->len - 1);
}

// The handoff that something begun at @event, directly under @depth, is part of.
static struct handoff handoff_under(const struct handoffs *handoffs, const struct event *event,
				    uint32_t depth)
{
	const struct worker *worker = &handoffs->workers[event->thread->index];
	const struct taken_link *taken = worker->taken ? last_taken(worker) : NULL;

	if (!taken || taken->depth != depth)
		return handoff_at(worker, depth);

	const struct handover key = { event->thread->trace, taken->link };
	const struct handover *handover = g_hash_table_lookup(handoffs->handovers, &key);

	return handover ? handover->handoff : (struct handoff){ 0 };
}

static int has_ended(void *handover, G_GNUC_UNUSED void *same, void *now)
{
	return ((struct handover *)handover)->handoff.until <= *(uint64_t *)now;
}

static void hand_over(struct handoffs *handoffs, const struct handover *handover, uint64_t now)
{
	if (handover->handoff.until <= now)
		return;
	g_hash_table_add(handoffs->handovers, g_memdup2(handover, sizeof(*handover)));
	if (g_hash_table_size(handoffs->handovers) < handoffs->prune_at)
		return;
	g_hash_table_foreach_remove(handoffs->handovers, has_ended, &now);
	handoffs->prune_at = PRUNE_MIN + 2 * g_hash_table_size(handoffs->handovers);
}

static void take_up(struct worker *worker, struct taken_link taken)
{
	if (!worker->taken) {
		worker->taken = g_array_new(false, false, sizeof(struct taken_link));
		worker->stack = g_array_new(false, true, sizeof(struct handoff));
	}
	g_array_append_val(worker->taken, taken);
}

static void let_go(struct worker *worker, uint64_t link)
{
	for (unsigned i = worker->taken->len; i--;)
		if (g_array_index(worker->taken, struct taken_link, i).link == link) {
			g_array_remove_index(worker->taken, i);
			return;
		}
}

static void take_mark(struct handoffs *handoffs, const struct event *event,
		      const struct handoff *own)
{
	struct worker *worker = &handoffs->workers[event->thread->index];
	struct cursor values = cursor_of(event->mark.values);
	enum mark_kind kind = event->mark.kind;

	if (kind == MARK_LINK_MADE)
		hand_over(handoffs,
			  &(struct handover){ event->thread->trace, value_next_uint(&values),
					      own ? *own
						  : handoff_under(handoffs, event, event->depth) },
			  event->time);
	else if (kind == MARK_LINK)
		take_up(worker, (struct taken_link){ value_next_uint(&values), event->depth });
	else if (kind == MARK_UNLINK && worker->taken)
		let_go(worker, value_next_uint(&values));
	else if (mark_hides_marks(&event->mark) && worker->taken)
		g_array_set_size(worker->taken, 0); // an unlink may be among them
}

static void take_enter(struct handoffs *handoffs, const struct event *event, struct worker *worker)
{
	struct handoff handoff = handoff_under(handoffs, event, event->depth - 1);

	if (handoff.until > event->time)
		handoff.path = paths_child(handoffs->paths, handoff.path, event_frame(event));
	g_array_set_size(worker->stack, event->depth);
	g_array_append_val(worker->stack, handoff);
}

uint64_t handoffs_take(struct handoffs *handoffs, const struct event *event,
		       const struct handoff *own, struct handoff *ran)
{
	struct worker *worker = &handoffs->workers[event->thread->index];
	uint64_t since = worker->time;

	*ran = handoff_at(worker, event->depth - (event->kind == EVENT_ENTER));
	worker->time = event->time;
	if (event->kind == EVENT_MARK)
		take_mark(handoffs, event, own);
	else if (event->kind == EVENT_ENTER && worker->taken)
		take_enter(handoffs, event, worker);
	// What a call's own thread does is that call's own time.
	if (ran->owner == event->thread)
		return 0;
	return min_u64(event->time, ran->until) - min_u64(since, ran->until);
}
