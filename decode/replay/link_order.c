#include "replay/link_order.h"

#include "base/order.h"
#include "replay/links.h"

struct runner {
	struct walk *walk;
	const struct thread *thread;
	struct link *awaited;
	uint64_t since;
	GSequenceIter *place; // among the parked
	GList *turn;          // among those that wait for its link
};

struct link_order {
	struct selection selection;
	const GPtrArray *threads;
	unsigned started;
	struct walker *walker;
	struct runner *runners; // one for each thread that has started
	struct runner *current;
	GQueue ready;
	GSequence *parked; // the earliest first
};

struct link_order *link_order_create(struct walker *walker, const GPtrArray *threads,
				     const struct selection *selection)
{
	struct link_order *order = g_new(struct link_order, 1);

	*order = (struct link_order){
		.selection = *selection,
		.threads = threads,
		.runners = g_new0(struct runner, threads->len),
		.walker = walker,
		.parked = g_sequence_new(NULL),
	};
	order->selection.links = links_create();
	return order;
}

void link_order_destroy(struct link_order *order)
{
	for (unsigned i = 0; i < order->started; i++) {
		struct runner *runner = &order->runners[i];

		walk_destroy(runner->walk);
		if (runner->awaited)
			g_list_free(g_steal_pointer(&runner->awaited->waiting));
	}
	g_free(order->runners);
	g_sequence_free(order->parked);
	g_queue_clear(&order->ready);
	links_destroy(order->selection.links);
	g_free(order);
}

static int by_wait(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct runner *left = a, *right = b;

	return compare_u64(left->since, right->since)
		       ?: compare_u64(left->thread->index, right->thread->index);
}

static void park(struct link_order *order, struct runner *runner)
{
	runner->turn = runner->awaited->waiting = g_list_prepend(runner->awaited->waiting, runner);
	runner->place = g_sequence_insert_sorted(order->parked, runner, by_wait, NULL);
}

static void wake(struct link_order *order, struct runner *runner)
{
	runner->awaited->waiting = g_list_delete_link(runner->awaited->waiting, runner->turn);
	runner->awaited = NULL;
	g_sequence_remove(runner->place);
	g_queue_push_head(&order->ready, runner);
}

static struct runner *next_runner(struct link_order *order)
{
	if (!order->ready.length && order->started < order->threads->len) {
		struct runner *runner = &order->runners[order->started];

		runner->thread = order->threads->pdata[order->started++];
		runner->walk = walk_create(order->walker, runner->thread, &order->selection);
		return runner;
	}
	// If every thread waits, the earliest wants a link that the trace lacks, so it goes on.
	if (!order->ready.length && !g_sequence_is_empty(order->parked))
		wake(order, g_sequence_get(g_sequence_get_begin_iter(order->parked)));
	return g_queue_pop_head(&order->ready);
}

static void follow_mark(struct link_order *order, const struct event *event)
{
	struct link *link = event->mark.link;

	if (event->mark.kind == MARK_LINK && !link->thread) {
		order->current->awaited = link;
		order->current->since = event->time;
	}
	while (event->mark.kind == MARK_LINK_MADE && link->waiting)
		wake(order, link->waiting->data);
}

const struct event *link_order_next(struct link_order *order)
{
	if (order->current && order->current->awaited)
		park(order, g_steal_pointer(&order->current));
	while (order->current || (order->current = next_runner(order))) {
		const struct event *event = walk_next(order->current->walk);

		if (event && event->kind == EVENT_MARK)
			follow_mark(order, event);
		if (event)
			return event;
		g_clear_pointer(&order->current->walk, walk_destroy);
		order->current = NULL;
	}
	return NULL;
}
