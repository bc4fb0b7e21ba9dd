#include "replay/link_order.h"

#include "base/order.h"
#include "replay/links.h"

struct runner {
	struct walk *walk;
	const struct thread *thread;
	struct link *awaited;
	uint64_t since;
	GSequenceIter *place; // among the parked
};

struct link_order {
	struct selection selection;
	const GPtrArray *threads;
	unsigned started;
	struct walker *walker;
	struct links links;
	struct runner *current;
	GQueue ready;
	GSequence *parked; // the earliest first
};

static void runner_destroy(void *runner)
{
	if (runner)
		walk_destroy(((struct runner *)runner)->walk);
	g_free(runner);
}

static void destroy_parked(void *runner, G_GNUC_UNUSED void *unused)
{
	g_slist_free(g_steal_pointer(&((struct runner *)runner)->awaited->waiting));
	runner_destroy(runner);
}

struct link_order *link_order_create(struct walker *walker, const GPtrArray *threads,
				     const struct selection *selection)
{
	struct link_order *order = g_new(struct link_order, 1);

	*order = (struct link_order){
		.selection = *selection,
		.threads = threads,
		.walker = walker,
		.parked = g_sequence_new(NULL),
	};
	links_init(&order->links);
	order->selection.links = &order->links;
	return order;
}

void link_order_destroy(struct link_order *order)
{
	g_sequence_foreach(order->parked, destroy_parked, NULL);
	g_sequence_free(order->parked);
	g_queue_clear_full(&order->ready, runner_destroy);
	runner_destroy(order->current);
	links_deinit(&order->links);
	g_free(order);
}

static int by_wait(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct runner *left = a, *right = b;

	if (left->since != right->since)
		return compare_u64(left->since, right->since);
	return compare_u64(left->thread->index, right->thread->index);
}

static void park(struct link_order *order, struct runner *runner)
{
	runner->awaited->waiting = g_slist_prepend(runner->awaited->waiting, runner);
	runner->place = g_sequence_insert_sorted(order->parked, runner, by_wait, NULL);
}

static void wake(struct link_order *order, struct runner *runner)
{
	runner->awaited->waiting = g_slist_remove(runner->awaited->waiting, runner);
	runner->awaited = NULL;
	g_sequence_remove(runner->place);
	g_queue_push_head(&order->ready, runner);
}

static struct runner *next_runner(struct link_order *order)
{
	if (!order->ready.length && order->started < order->threads->len) {
		const struct thread *thread = order->threads->pdata[order->started++];
		struct runner runner = { walk_create(order->walker, thread, &order->selection),
					 thread };

		return g_memdup2(&runner, sizeof(runner));
	}
	// With every thread waiting, the earliest waits for a link whose making is not to be had.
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
		runner_destroy(g_steal_pointer(&order->current));
	}
	return NULL;
}
