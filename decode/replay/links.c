#include "replay/links.h"

#include "base/order.h"

struct runner {
	struct walk *walk;
	const struct thread *thread;
	struct entry *awaited;
	uint64_t since;
	GSequenceIter *place; // among the parked
};

struct entry {
	struct link link;
	const struct trace *trace;
	uint64_t id;
	GSList *waiting; // struct runner
};

struct links {
	struct selection selection;
	const GPtrArray *threads;
	unsigned started;
	struct walker *walker;
	GHashTable *entries;
	struct runner *current;
	GQueue ready;
	GSequence *parked; // the earliest first
};

static unsigned entry_hash(const void *entry)
{
	return (unsigned)(((const struct entry *)entry)->id * 0x9e3779b97f4a7c15 >> 32);
}

static int entry_equal(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return left->id == right->id && left->trace == right->trace;
}

static void entry_destroy(void *entry)
{
	g_slist_free(((struct entry *)entry)->waiting);
	g_free(entry);
}

static void runner_destroy(void *runner)
{
	if (runner)
		walk_destroy(((struct runner *)runner)->walk);
	g_free(runner);
}

struct links *links_create(struct walker *walker, const GPtrArray *threads,
			   const struct selection *selection)
{
	struct links *links = g_new(struct links, 1);

	*links = (struct links){
		.selection = *selection,
		.threads = threads,
		.walker = walker,
		.entries = g_hash_table_new_full(entry_hash, entry_equal, entry_destroy, NULL),
		.parked = g_sequence_new(NULL),
	};
	links->selection.links = links;
	return links;
}

void links_destroy(struct links *links)
{
	for (GSequenceIter *at = g_sequence_get_begin_iter(links->parked);
	     !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at))
		runner_destroy(g_sequence_get(at));
	g_sequence_free(links->parked);
	g_queue_clear_full(&links->ready, runner_destroy);
	runner_destroy(links->current);
	g_hash_table_unref(links->entries);
	g_free(links);
}

struct link *links_find(struct links *links, const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);
	struct entry key = { .trace = event->thread->trace, .id = value_next_uint(&values) };
	struct entry *entry = g_hash_table_lookup(links->entries, &key);

	if (!entry) {
		entry = g_memdup2(&key, sizeof(key));
		g_hash_table_add(links->entries, entry);
	}
	return &entry->link;
}

static int by_wait(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	const struct runner *left = a, *right = b;

	if (left->since != right->since)
		return compare_u64(left->since, right->since);
	return compare_u64(left->thread->index, right->thread->index);
}

static void park(struct links *links, struct runner *runner)
{
	runner->awaited->waiting = g_slist_prepend(runner->awaited->waiting, runner);
	runner->place = g_sequence_insert_sorted(links->parked, runner, by_wait, NULL);
}

static void wake(struct links *links, struct runner *runner)
{
	runner->awaited->waiting = g_slist_remove(runner->awaited->waiting, runner);
	runner->awaited = NULL;
	g_sequence_remove(runner->place);
	g_queue_push_head(&links->ready, runner);
}

static struct runner *next_runner(struct links *links)
{
	if (!links->ready.length && links->started < links->threads->len) {
		struct thread *thread = links->threads->pdata[links->started++];
		struct runner runner = { walk_create(links->walker, thread, &links->selection),
					 thread };

		return g_memdup2(&runner, sizeof(runner));
	}
	// With every thread waiting, the earliest waits for a link whose making is not to be had.
	if (!links->ready.length && !g_sequence_is_empty(links->parked))
		wake(links, g_sequence_get(g_sequence_get_begin_iter(links->parked)));
	return g_queue_pop_head(&links->ready);
}

static void follow_mark(struct links *links, const struct event *event)
{
	struct entry *entry = (struct entry *)event->mark.link;

	if (event->mark.kind == MARK_LINK && !entry->link.thread) {
		links->current->awaited = entry;
		links->current->since = event->time;
	}
	while (event->mark.kind == MARK_LINK_MADE && entry->waiting)
		wake(links, entry->waiting->data);
}

const struct event *links_next(struct links *links)
{
	if (links->current && links->current->awaited)
		park(links, g_steal_pointer(&links->current));
	while (links->current || (links->current = next_runner(links))) {
		const struct event *event = walk_next(links->current->walk);

		if (event && event->kind == EVENT_MARK)
			follow_mark(links, event);
		if (event)
			return event;
		runner_destroy(g_steal_pointer(&links->current));
	}
	return NULL;
}
