// Threads wait in the order of their first event, and get a walk only when their turn comes. So
// memory grows with the number of threads that are alive at one time.
#include "replay/replay.h"

#include "base/order.h"
#include "replay/link_order.h"

struct runner {
	struct walk *walk;
	const struct event *event; // its next
};

// How far a thread has got. It has several turns only if its trace is followed.
struct turn {
	struct walk *parked;
	unsigned chunks;
	bool over;
};

struct scheduler {
	struct walker *walker;
	const struct run *run;
	const struct selection *selection;
	enum replay_order order;
	GArray *turns;      // struct turn, by thread index
	GPtrArray *threads; // those that have events to give
	unsigned started;   // how many of them have had their turn
	bool interleaves;
	GArray *heap; // by time: struct runner, the earliest first
	bool taken;   // the first runner's event has been given out
	struct link_order *by_link;
};

static int by_first_event(const void *a, const void *b)
{
	const struct thread *left = *(struct thread *const *)a, *right = *(struct thread *const *)b;

	return compare_u64(left->first, right->first);
}

static struct turn *turn_of(const struct scheduler *scheduler, const struct thread *thread)
{
	return &g_array_index(scheduler->turns, struct turn, thread->index);
}

static bool has_news(const struct scheduler *scheduler, const struct thread *thread)
{
	const struct selection *selection = scheduler->selection;
	const struct turn *turn = turn_of(scheduler, thread);

	if (turn->over || !selection_has_thread(selection, thread))
		return false;
	// A walk cannot seek to a time that its thread has yet to reach.
	return !thread->trace->loader ||
	       (thread->chunks->len > turn->chunks && thread->last >= selection->from);
}

static struct walk *begin_turn(struct scheduler *scheduler, const struct thread *thread)
{
	struct walk *walk = g_steal_pointer(&turn_of(scheduler, thread)->parked);

	return walk ? walk : walk_create(scheduler->walker, thread, scheduler->selection);
}

static void end_turn(struct scheduler *scheduler, const struct thread *thread, struct walk *walk)
{
	struct turn *turn = turn_of(scheduler, thread);

	turn->chunks = thread->chunks->len;
	turn->over = !walk_may_go_on(walk);
	if (turn->over)
		walk_destroy(walk);
	else
		turn->parked = walk;
}

static struct runner *runner_at(const struct scheduler *scheduler, size_t index)
{
	return &g_array_index(scheduler->heap, struct runner, index);
}

static bool comes_before(const struct scheduler *scheduler, size_t first, size_t second)
{
	const struct event *a = runner_at(scheduler, first)->event;
	const struct event *b = runner_at(scheduler, second)->event;

	return a->time != b->time ? a->time < b->time : a->thread->index < b->thread->index;
}

// Return: whether runner @later had to change places with @earlier.
static inline bool put_in_order(struct scheduler *scheduler, size_t earlier, size_t later)
{
	struct runner first = *runner_at(scheduler, earlier);

	if (comes_before(scheduler, earlier, later))
		return false;
	*runner_at(scheduler, earlier) = *runner_at(scheduler, later);
	*runner_at(scheduler, later) = first;
	return true;
}

static void sift_down(struct scheduler *scheduler)
{
	for (size_t at = 0, child; (child = 2 * at + 1) < scheduler->heap->len; at = child) {
		child += child + 1 < scheduler->heap->len &&
			 comes_before(scheduler, child + 1, child);
		if (!put_in_order(scheduler, at, child))
			break;
	}
}

static void advance_first(struct scheduler *scheduler)
{
	struct runner *first = runner_at(scheduler, 0);
	const struct thread *thread = first->event->thread;

	first->event = walk_next(first->walk);
	if (!first->event) {
		end_turn(scheduler, thread, first->walk);
		g_array_remove_index_fast(scheduler->heap, 0);
	}
	sift_down(scheduler);
}

static void start_runners(struct scheduler *scheduler)
{
	for (; scheduler->started < scheduler->threads->len; scheduler->started++) {
		struct thread *thread = scheduler->threads->pdata[scheduler->started];

		if (scheduler->heap->len && thread->first > runner_at(scheduler, 0)->event->time)
			break;
		struct runner runner = { .walk = begin_turn(scheduler, thread) };

		runner.event = walk_next(runner.walk);
		if (!runner.event) {
			end_turn(scheduler, thread, runner.walk);
			continue;
		}
		g_array_append_val(scheduler->heap, runner);
		for (size_t at = scheduler->heap->len - 1;
		     at && put_in_order(scheduler, (at - 1) / 2, at);)
			at = (at - 1) / 2;
	}
}

static __attribute__((noinline)) const struct event *next_in_time(struct scheduler *scheduler)
{
	if (scheduler->taken)
		advance_first(scheduler);
	start_runners(scheduler);
	scheduler->taken = scheduler->heap->len;
	return scheduler->taken ? runner_at(scheduler, 0)->event : NULL;
}

static __attribute__((noinline)) const struct event *next_thread(struct replay *replay)
{
	struct scheduler *scheduler = replay->scheduler;
	const struct event *event = NULL;

	while (!event) {
		if (replay->walk)
			end_turn(scheduler, scheduler->threads->pdata[scheduler->started - 1],
				 g_steal_pointer(&replay->walk));
		if (scheduler->started == scheduler->threads->len)
			break;
		replay->walk =
			begin_turn(scheduler, scheduler->threads->pdata[scheduler->started++]);
		event = walk_next(replay->walk);
	}
	replay->scan = replay->walk ? walk_plain_scan(replay->walk) : NULL;
	return event;
}

const struct event *replay_next_slowly(struct replay *replay)
{
	struct scheduler *scheduler = replay->scheduler;

	if (!scheduler)
		return NULL;
	if (scheduler->by_link)
		return link_order_next(scheduler->by_link);
	return scheduler->interleaves ? next_in_time(scheduler) : next_thread(replay);
}

void replay_resume(struct replay *replay)
{
	struct scheduler *scheduler = replay->scheduler;
	const struct run *run = scheduler->run;

	g_array_set_size(scheduler->turns, run->threads->len);
	g_ptr_array_set_size(scheduler->threads, 0);
	scheduler->started = 0;
	EACH_POINTER (struct thread, thread, run->threads)
		if (has_news(scheduler, thread))
			g_ptr_array_add(scheduler->threads, thread);
	scheduler->interleaves =
		scheduler->order == REPLAY_BY_TIME && !run->logical && scheduler->threads->len > 1;
	if (scheduler->interleaves)
		g_ptr_array_sort(scheduler->threads, by_first_event);
}

struct replay *replay_create(struct walker *walker, const struct run *run,
			     const struct selection *selection, enum replay_order order)
{
	struct replay *replay = g_new0(struct replay, 1);
	struct scheduler *scheduler = replay->scheduler = g_new(struct scheduler, 1);

	*scheduler = (struct scheduler){
		.walker = walker,
		.run = run,
		.selection = selection,
		.order = order,
		.turns = g_array_new(false, true, sizeof(struct turn)),
		.threads = g_ptr_array_new(),
		.heap = g_array_new(false, false, sizeof(struct runner)),
	};
	walker_begin(walker, run, selection);
	replay_resume(replay);
	if (order == REPLAY_BY_LINK)
		scheduler->by_link = link_order_create(walker, scheduler->threads, selection);
	return replay;
}

void replay_destroy(struct replay *replay)
{
	struct scheduler *scheduler = replay->scheduler;

	walk_destroy(replay->walk);
	EACH_ELEMENT (struct runner, runner, scheduler->heap)
		walk_destroy(runner->walk);
	EACH_ELEMENT (struct turn, turn, scheduler->turns)
		walk_destroy(turn->parked);
	g_clear_pointer(&scheduler->by_link, link_order_destroy);
	g_array_unref(scheduler->turns);
	g_array_unref(scheduler->heap);
	g_ptr_array_unref(scheduler->threads);
	g_free(scheduler);
	g_free(replay);
}
