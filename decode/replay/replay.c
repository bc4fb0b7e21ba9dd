// Threads wait in order of their first event, and are given a walk only once it is their turn, so
// memory follows the threads that are alive at one time.
#include "replay/fast_loop.h"
#include "replay/links.h"

#define EVENTS_BETWEEN_REPORTS (1u << 20)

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

struct replay {
	struct run *run;
	enum replay_order order;
	GArray *turns; // struct turn, by thread index
	const struct selection *selection;
	bool interleaves;
	struct links *links; // by link, which does the rest
	GPtrArray *threads;
	unsigned started;
	struct walk *walk; // by thread: the current one
	GArray *heap;      // by time: struct runner, the earliest first
	bool taken;        // the first runner's event has been given out

	void (*report)(double done);
	unsigned until_report;
	size_t fast_loop_chunk; // as replay_scan() last saw it
	uint64_t chunks, chunks_done;
};

static int by_first_event(const void *a, const void *b)
{
	const struct thread *left = *(struct thread *const *)a, *right = *(struct thread *const *)b;

	return (left->first > right->first) - (left->first < right->first);
}

static struct turn *turn_of(const struct replay *replay, const struct thread *thread)
{
	return &g_array_index(replay->turns, struct turn, thread->index);
}

static bool has_news(const struct replay *replay, const struct thread *thread)
{
	const struct selection *selection = replay->selection;
	const struct turn *turn = turn_of(replay, thread);

	if (turn->over || (selection->threads && !selection->threads[thread->index]))
		return false;
	// A walk cannot seek to a time that its thread has yet to reach.
	return !thread->trace->loader ||
	       (thread->chunks->len > turn->chunks && thread->last >= selection->from);
}

void replay_resume(struct replay *replay)
{
	const struct run *run = replay->run;

	g_array_set_size(replay->turns, run->threads->len);
	g_ptr_array_set_size(replay->threads, 0);
	replay->started = 0;
	EACH_POINTER (struct thread, thread, run->threads) {
		if (!has_news(replay, thread))
			continue;
		g_ptr_array_add(replay->threads, thread);
		replay->chunks += thread->chunks->len;
	}
	replay->interleaves =
		replay->order == REPLAY_BY_TIME && !run->logical && replay->threads->len > 1;
	if (replay->interleaves)
		g_ptr_array_sort(replay->threads, by_first_event);
}

struct replay *replay_create(struct run *run, const struct selection *selection,
			     enum replay_order order)
{
	struct replay *replay = g_new0(struct replay, 1);

	replay->run = run;
	replay->selection = selection;
	replay->order = order;
	replay->threads = g_ptr_array_new();
	replay->turns = g_array_new(false, true, sizeof(struct turn));
	replay->heap = g_array_new(false, false, sizeof(struct runner));
	replay->until_report = EVENTS_BETWEEN_REPORTS;
	replay_resume(replay);
	if (order == REPLAY_BY_LINK) {
		replay->links = links_create(replay->threads, selection);
		replay->interleaves = true;
	}
	return replay;
}

static struct walk *begin_turn(struct replay *replay, struct thread *thread)
{
	struct walk *walk = g_steal_pointer(&turn_of(replay, thread)->parked);

	return walk ? walk : walk_create(thread, replay->selection);
}

static void end_turn(struct replay *replay, const struct thread *thread, struct walk *walk)
{
	struct turn *turn = turn_of(replay, thread);

	replay->chunks_done += thread->chunks->len;
	turn->chunks = thread->chunks->len;
	turn->over = !walk_may_go_on(walk);
	if (turn->over)
		walk_destroy(walk);
	else
		turn->parked = walk;
}

static struct runner *runner_at(const struct replay *replay, size_t index)
{
	return &g_array_index(replay->heap, struct runner, index);
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	for (unsigned i = 0; i < replay->heap->len; i++)
		walk_destroy(runner_at(replay, i)->walk);
	walk_destroy(replay->walk);
	for (unsigned i = 0; i < replay->turns->len; i++)
		walk_destroy(g_array_index(replay->turns, struct turn, i).parked);
	g_array_unref(replay->turns);
	links_destroy(replay->links);
	g_array_unref(replay->heap);
	g_ptr_array_unref(replay->threads);
	g_free(replay);
}

void replay_on_progress(struct replay *replay, void (*report)(double done))
{
	replay->report = report;
}

static double walk_chunks_done(const struct walk *walk, const struct thread *thread)
{
	return walk_share_done(walk) * thread->chunks->len;
}

static __attribute__((noinline)) void report_progress(struct replay *replay)
{
	double done =
		(double)(replay->links ? links_chunks_done(replay->links) : replay->chunks_done);

	replay->until_report = EVENTS_BETWEEN_REPORTS;
	if (replay->walk)
		done += walk_chunks_done(replay->walk, replay->threads->pdata[replay->started - 1]);
	for (unsigned i = 0; i < replay->heap->len; i++)
		done += walk_chunks_done(runner_at(replay, i)->walk,
					 runner_at(replay, i)->event->thread);
	if (replay->report)
		replay->report(done / (double)replay->chunks);
}

static __attribute__((noinline)) const struct event *next_thread(struct replay *replay)
{
	const struct event *event = NULL;

	while (!event) {
		if (replay->walk)
			end_turn(replay, replay->threads->pdata[replay->started - 1],
				 g_steal_pointer(&replay->walk));
		if (replay->started == replay->threads->len)
			break;
		replay->walk = begin_turn(replay, replay->threads->pdata[replay->started++]);
		event = walk_next(replay->walk);
	}
	return event;
}

// Return: whether runner @later had to change places with @earlier.
static bool put_in_order(struct replay *replay, size_t earlier, size_t later)
{
	struct runner *a = runner_at(replay, earlier), *b = runner_at(replay, later), first = *a;

	if (a->event->time != b->event->time ? a->event->time < b->event->time
					     : a->event->thread->index < b->event->thread->index)
		return false;
	*a = *b;
	*b = first;
	return true;
}

static void sift_down(struct replay *replay)
{
	for (size_t at = 0, child; (child = 2 * at + 1) < replay->heap->len; at = child) {
		if (child + 1 < replay->heap->len) {
			const struct event *left = runner_at(replay, child)->event;
			const struct event *right = runner_at(replay, child + 1)->event;

			child += left->time != right->time
					 ? right->time < left->time
					 : right->thread->index < left->thread->index;
		}
		if (!put_in_order(replay, at, child))
			break;
	}
}

static void advance_first(struct replay *replay)
{
	struct runner *first = runner_at(replay, 0);
	const struct thread *thread = first->event->thread;

	first->event = walk_next(first->walk);
	if (!first->event) {
		end_turn(replay, thread, first->walk);
		g_array_remove_index_fast(replay->heap, 0);
	}
	sift_down(replay);
}

static void start_runners(struct replay *replay)
{
	for (; replay->started < replay->threads->len; replay->started++) {
		struct thread *thread = replay->threads->pdata[replay->started];

		if (replay->heap->len && thread->first > runner_at(replay, 0)->event->time)
			break;
		struct runner runner = { .walk = begin_turn(replay, thread) };

		runner.event = walk_next(runner.walk);
		if (!runner.event) {
			end_turn(replay, thread, runner.walk);
			continue;
		}
		g_array_append_val(replay->heap, runner);
		for (size_t at = replay->heap->len - 1;
		     at && put_in_order(replay, (at - 1) / 2, at);)
			at = (at - 1) / 2;
	}
}

static __attribute__((noinline)) const struct event *next_in_time(struct replay *replay)
{
	if (replay->taken)
		advance_first(replay);
	start_runners(replay);
	replay->taken = replay->heap->len;
	return replay->taken ? runner_at(replay, 0)->event : NULL;
}

struct scan *replay_scan(struct replay *replay)
{
	if (replay->interleaves)
		return NULL;

	struct scan *scan = walk_scan(replay->walk);

	// The events of a fast_loop are not counted.
	if (scan->chunk != replay->fast_loop_chunk)
		report_progress(replay);
	replay->fast_loop_chunk = scan->chunk;
	return scan;
}

const struct event *replay_next(struct replay *replay)
{
	if (unlikely(!--replay->until_report))
		report_progress(replay);
	if (replay->interleaves)
		return replay->links ? links_next(replay->links) : next_in_time(replay);

	const struct event *event = replay->walk ? walk_next(replay->walk) : NULL;

	return likely(event) ? event : next_thread(replay);
}
