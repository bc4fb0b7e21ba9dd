#include "common/ring/plan.h"

#include "common/ring/try_write.h"

#define PLAN_SIZE (PLAN_STORES * sizeof(struct planned_store))
#define PLAN_PERIOD (PLAN_SIZE + PLAN_STORES * sizeof(uint64_t))
// This many times the usual backlog wake even a flusher that only dozes.
#define URGENT_BACKLOGS 3
// So many stamped events of functions in one segment are worth a look by the flusher at once.
#define MUCH_TO_LEARN 3000

// Nothing here calls the C library, whose functions the program may have replaced and traced.
// Outside a guard, a handler or a fork may change the writer at any time. So its pointers are read
// once and checked, and the commit finds out whether what they led to was true.
struct planner {
	struct ring_writer *writer;
	struct rings *rings;
	struct ring *ring;
	struct queue queue;
	uint64_t pos;
	struct planned_store room[2 * PLAN_STORES]; // the stores begin half-way
	size_t count;
};

static bool planner_init(struct planner *planner, struct ring_writer *writer)
{
	planner->writer = writer;
	planner->rings = writer->rings;
	planner->ring = writer->ring;
	planner->queue = writer->queue;
	planner->count = 0;
	atomic_signal_fence(memory_order_seq_cst);
	if (!planner->rings || !planner->ring || !planner->queue.current)
		return false;
	// Relaxed: only this thread stores it.
	planner->pos = atomic_load_explicit(&planner->ring->write_pos, memory_order_relaxed);
	return true;
}

#define PLAN(planner, place, new)                            \
	((planner)->room[PLAN_STORES + (planner)->count++] = \
		 (struct planned_store){ &(place), (uint64_t)(new) })

static bool last_interval(const struct planner *planner, struct interval *interval)
{
	if (planner->rings->is_adaptive && ring_was_seen_at(planner->ring, planner->pos, interval))
		return true;

	uint64_t now = planner->rings->is_adaptive ? clock_ticks(planner->rings->clock) : 0;

	*interval = (struct interval){ now, now };
	return false;
}

bool ring_last_interval(const struct ring_writer *writer, struct interval *interval)
{
	return writer->rings->is_adaptive &&
	       ring_was_seen_at(writer->ring, writer->ring->write_pos, interval);
}

// Takes the segment that was released last, which is the likeliest to be in cache, and frees those
// before it. Return: NULL if there is none, or one of them needs more care.
static struct handle *take_released(struct planner *planner)
{
	// ORDER(ring_reclaim:A), pairs with ring_release:A.
	uint64_t unread = atomic_load_explicit(&planner->ring->read_segment, memory_order_acquire);
	struct queue *queue = &planner->queue;
	struct handle *at = queue->oldest, *last = NULL, *before_last = NULL;
	uint64_t count = 0;

	for (; at && at->offset != (unread & ~(uint64_t)SEGMENT_CLAIMED); at = at->link) {
		if (handle_retires(planner->writer, at) || ++count > planner->rings->segment_max)
			return queue->free = NULL;
		before_last = last;
		last = at;
	}
	if (before_last) {
		PLAN(planner, before_last->link, queue->free);
		queue->free = queue->oldest;
	}
	queue->free_count += count;
	queue->oldest = at;
	return last;
}

// @next is counted among the free segments, and is not in their stack unless it is its top.
static void plan_advance(struct planner *planner, struct handle *next)
{
	struct queue *queue = &planner->queue, *real = &planner->writer->queue;
	struct segment *full = queue->current->segment;
	struct interval last;

	last_interval(planner, &last);
	PLAN(planner, real->free, next == queue->free ? next->link : queue->free);
	PLAN(planner, real->free_count, queue->free_count - 1);
	PLAN(planner, real->oldest, queue->oldest);
	PLAN(planner, real->previous, queue->current);
	PLAN(planner, real->current, next);
	PLAN(planner, queue->current->link, next);
	PLAN(planner, next->start, planner->pos);
	PLAN(planner, next->segment->start, planner->pos);
	PLAN(planner, next->segment->next, 0);
	PLAN(planner, full->end, planner->pos);
	PLAN(planner, full->last.from, last.from);
	PLAN(planner, full->last.to, last.to);
	// ORDER(ring_link:A), pairs with ring_peek:B. Each store of a plan is a release.
	// A step that is aborted after its store is made again, which here would wipe a claim. But
	// there is none yet: the reader goes on to a segment only for a record there, or if it has
	// a successor. See `goal` and @holding in ring_move_past(). Both come after this step.
	PLAN(planner, full->next, next->offset);
}

// The limits come last: a handler may record as soon as one is there.
static void plan_limits(struct planner *planner, const struct handle *current, uint64_t start)
{
	struct ring_writer *writer = planner->writer;
	enum clock_kind clock = planner->rings->clock;
	uint64_t bias = (uintptr_t)current->segment->records - start;
	uint64_t limit = start + current->capacity;
	// Probes and thunks test where their record begins, and can read no clock but the counter.
	uint64_t last = clock == CLOCK_KIND_LOGICAL ? limit : limit - 8;

	PLAN(planner, writer->lane.bias, bias);
	PLAN(planner, planner->ring->bias, bias);
	PLAN(planner, writer->limit, limit);
	PLAN(planner, planner->ring->limit, last);
	if (clock == CLOCK_KIND_LOGICAL)
		PLAN(planner, writer->lane.logical_limit, last);
	else if (clock != CLOCK_KIND_MONOTONIC)
		PLAN(planner, writer->lane.timed_limit, last);
}

static void plan(struct planner *planner, struct handle *next)
{
	const struct handle *current = planner->queue.current;

	if (next)
		plan_advance(planner, next);
	plan_limits(planner, next ? next : current, next ? planner->pos : current->start);
}

// Tells those who wait for rings to move.
static void announce(const struct planner *planner, bool advanced)
{
	struct rings *rings = planner->rings;
	uint32_t index = planner->writer->index;
	uint64_t unread = planner->pos - atomic_load(&planner->ring->read_pos);

	if (advanced && unread >= rings->backlog)
		rings_wake_flusher(rings, unread >= URGENT_BACKLOGS * rings->backlog
						  ? BELL_URGENT
						  : BELL_BACKLOG);
	if (!rings->is_adaptive)
		return;
	// ORDER(watch_open:A), pairs with watch_sleep:A.
	atomic_fetch_or(&rings->moving[index / 64], 1ull << index % 64);
	if (atomic_load(&rings->watch_state) == WATCH_ASLEEP &&
	    atomic_exchange(&rings->watch_state, WATCH_WOKEN) == WATCH_ASLEEP)
		futex_wake_all(&rings->watch_state);
	if (advanced &&
	    __atomic_exchange_n(&planner->ring->stamped, 0, __ATOMIC_RELAXED) >= MUCH_TO_LEARN)
		rings_wake_flusher(rings, BELL_STARVED);
}

static void apply(const struct planned_store *stores, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__atomic_store_n((uint64_t *)stores[i].at, stores[i].value, __ATOMIC_RELEASE);
}

void plan_finish(struct ring_writer *writer, bool applies)
{
	uint64_t part = writer->progress % PLAN_PERIOD;

	if (part && applies) {
		size_t done = (part - PLAN_SIZE) / sizeof(uint64_t);

		apply(writer->plan + done, PLAN_STORES - done);
	}
	writer->progress += PLAN_PERIOD - part;
}

void plan_open(struct ring_writer *writer, bool advances)
{
	struct planner planner;

	if (!planner_init(&planner, writer))
		return;
	plan(&planner, advances ? planner.queue.free : NULL);
	apply(planner.room + PLAN_STORES, planner.count);
	__atomic_store_n(&writer->renewable, UINT64_MAX, __ATOMIC_RELAXED);
	announce(&planner, advances);
}

// Copies @size bytes to @to, unless the writer has made other progress than @progress.
static bool commit_step(struct ring_writer *writer, const struct rec_thread_ *thread,
			uint64_t *progress, void *to, const void *from, size_t size)
{
	uint64_t at = *progress, bias = (uintptr_t)to - at;

	*progress += size;
	atomic_thread_fence(memory_order_release);
	return commit(&bias, &writer->renewable, &writer->progress, thread->rseq_cs, at, from,
		      size);
}

static bool carry_out(struct planner *planner, const struct rec_thread_ *thread, uint64_t progress)
{
	struct ring_writer *writer = planner->writer;
	struct planned_store *stores = planner->room + planner->count;

	// All plans are equally long. A short one begins with stores that change nothing.
	for (size_t i = 0; i < PLAN_STORES - planner->count; i++)
		stores[i] = (struct planned_store){ &writer->limit, 0 };

	bool done = commit_step(writer, thread, &progress, writer->plan, stores, PLAN_SIZE);

	for (size_t i = 0; done && i < PLAN_STORES; i++)
		done = commit_step(writer, thread, &progress, stores[i].at, &stores[i].value,
				   sizeof(stores[i].value));
	return done;
}

bool ring_try_renew(struct ring_writer *writer, const struct rec_thread_ *thread, uint64_t record)
{
	uint64_t progress = __atomic_load_n(&writer->progress, __ATOMIC_RELAXED), draft[4];
	struct handle *next = NULL;
	struct planner planner;
	struct interval last;

	if (progress % PLAN_PERIOD || !__atomic_load_n(&writer->renewable, __ATOMIC_RELAXED))
		return false;
	// From here on, a handler that records makes progress.
	ring_interrupt(writer);
	atomic_signal_fence(memory_order_seq_cst);
	if (!planner_init(&planner, writer))
		return false;

	const struct handle *current = planner.queue.current;
	bool was_still = last_interval(&planner, &last);
	size_t size = record_size(record, writer->slot_size) + (was_still ? sizeof(draft) : 0);

	if (planner.pos + size > current->start + current->capacity) {
		next = take_released(&planner);
		next = next ? next : planner.queue.free;
		if (!next || next->offset >= SPARE_OFFSET ||
		    planner.queue.free_count <= ring_keeps_spare(writer, planner.rings))
			return false;
	}
	plan(&planner, next);
	if (!carry_out(&planner, thread, progress))
		return false;
	announce(&planner, next);
	draft[2] = last.from;
	draft[3] = last.to;
	return !was_still || ring_try_write(writer, thread, true, STILL_MARK, draft, sizeof(last));
}
