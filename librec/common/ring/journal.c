#include "common/ring/journal.h"

#include "common/ring/try_write.h"

#define JOURNAL_SIZE (JOURNAL_STORES * sizeof(struct journal_store))
#define JOURNAL_PERIOD (JOURNAL_SIZE + JOURNAL_STORES * sizeof(uint64_t))
// This many times the usual backlog wake even a flusher that only dozes.
#define URGENT_BACKLOGS 3
// So many stamped events of functions in one segment are worth a look by the flusher at once.
#define MUCH_TO_LEARN 3000

// Nothing here calls the C library, whose functions the program may have replaced and traced.
// Outside a guard, a handler or a fork may change the writer at any time. So its pointers are read
// once and checked, and the commit finds out whether what they led to was true.
struct change {
	struct ring_writer *writer;
	struct rings *rings;
	struct ring *ring;
	struct queue queue;
	uint64_t pos;
	struct journal_store room[2 * JOURNAL_STORES]; // the stores begin half-way
	size_t count;
};

static bool change_init(struct change *change, struct ring_writer *writer)
{
	change->writer = writer;
	change->rings = writer->rings;
	change->ring = writer->ring;
	change->queue = writer->queue;
	change->count = 0;
	atomic_signal_fence(memory_order_seq_cst);
	if (!change->rings || !change->ring || !change->queue.current)
		return false;
	// Relaxed: only this thread stores it.
	change->pos = atomic_load_explicit(&change->ring->write_pos, memory_order_relaxed);
	return true;
}

#define LIST(change, place, new)                              \
	((change)->room[JOURNAL_STORES + (change)->count++] = \
		 (struct journal_store){ &(place), (uint64_t)(new) })

static bool last_interval(const struct change *change, struct interval *interval)
{
	if (change->rings->is_adaptive && ring_was_seen_at(change->ring, change->pos, interval))
		return true;

	uint64_t now = change->rings->is_adaptive ? clock_ticks(change->rings->clock) : 0;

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
static struct handle *take_released(struct change *change)
{
	// ORDER(ring_reclaim:A), pairs with ring_release:A.
	uint64_t unread = atomic_load_explicit(&change->ring->read_segment, memory_order_acquire);
	struct queue *queue = &change->queue;
	struct handle *at = queue->oldest, *last = NULL, *before_last = NULL;
	uint64_t count = 0;

	for (; at && at->offset != (unread & ~(uint64_t)SEGMENT_CLAIMED); at = at->link) {
		if (handle_retires(change->writer, at) || ++count > change->rings->segment_max)
			return queue->free = NULL;
		before_last = last;
		last = at;
	}
	if (before_last) {
		LIST(change, before_last->link, queue->free);
		queue->free = queue->oldest;
	}
	queue->free_count += count;
	queue->oldest = at;
	return last;
}

// @next is counted among the free segments, and is not in their stack unless it is its top.
static void list_advance(struct change *change, struct handle *next)
{
	struct queue *queue = &change->queue, *real = &change->writer->queue;
	struct segment *full = queue->current->segment;
	struct interval last;

	last_interval(change, &last);
	LIST(change, real->free, next == queue->free ? next->link : queue->free);
	LIST(change, real->free_count, queue->free_count - 1);
	LIST(change, real->oldest, queue->oldest);
	LIST(change, real->previous, queue->current);
	LIST(change, real->current, next);
	LIST(change, queue->current->link, next);
	LIST(change, next->start, change->pos);
	LIST(change, next->segment->start, change->pos);
	LIST(change, next->segment->next, 0);
	LIST(change, full->end, change->pos);
	LIST(change, full->last.from, last.from);
	LIST(change, full->last.to, last.to);
	// ORDER(ring_link:A), pairs with ring_peek:B. Each store of a journal is a release.
	// A step that is aborted after its store is made again, which here would wipe a claim. But
	// there is none yet: the reader goes on to a segment only for a record there, or if it has
	// a successor. See `goal` and @holding in ring_move_past(). Both come after this step.
	LIST(change, full->next, next->offset);
}

// The limits come last: a handler may record as soon as one is there.
static void list_limits(struct change *change, const struct handle *current, uint64_t start)
{
	struct ring_writer *writer = change->writer;
	enum clock_kind clock = change->rings->clock;
	uint64_t bias = (uintptr_t)current->segment->records - start;
	uint64_t limit = start + current->capacity;
	// Probes and thunks test where their record begins, and can read no clock but the counter.
	uint64_t last = clock == CLOCK_KIND_LOGICAL ? limit : limit - 8;

	LIST(change, writer->lane.bias, bias);
	LIST(change, change->ring->bias, bias);
	LIST(change, writer->limit, limit);
	LIST(change, change->ring->limit, last);
	if (clock == CLOCK_KIND_LOGICAL)
		LIST(change, writer->lane.logical_limit, last);
	// An inline probe does not look for gaps.
	else if (clock != CLOCK_KIND_MONOTONIC && !change->rings->gap_ticks)
		LIST(change, writer->lane.timed_limit, last);
}

static void list_stores(struct change *change, struct handle *next)
{
	const struct handle *current = change->queue.current;

	if (next)
		list_advance(change, next);
	list_limits(change, next ? next : current, next ? change->pos : current->start);
}

// Tells those who wait for rings to move.
static void announce(const struct change *change, bool advanced)
{
	struct rings *rings = change->rings;
	uint32_t index = change->writer->index;
	uint64_t unread = change->pos - atomic_load(&change->ring->read_pos);

	if (advanced && unread >= rings->backlog)
		rings_wake_flusher(rings, unread >= URGENT_BACKLOGS * rings->backlog
						  ? BELL_URGENT
						  : BELL_BACKLOG);
	if (!rings_are_watched(rings))
		return;
	// ORDER(watch_open:A), pairs with watch_sleep:A.
	atomic_fetch_or(&rings->moving[index / 64], 1ull << index % 64);
	if (atomic_load(&rings->watch_state) == WATCH_ASLEEP &&
	    atomic_exchange(&rings->watch_state, WATCH_WOKEN) == WATCH_ASLEEP)
		futex_wake_all(&rings->watch_state);
	if (advanced && rings->is_adaptive &&
	    __atomic_exchange_n(&change->ring->stamped, 0, __ATOMIC_RELAXED) >= MUCH_TO_LEARN)
		rings_wake_flusher(rings, BELL_STARVED);
}

static void apply(const struct journal_store *stores, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__atomic_store_n((uint64_t *)stores[i].at, stores[i].value, __ATOMIC_RELEASE);
}

void journal_finish(struct ring_writer *writer, bool applies)
{
	uint64_t part = writer->progress % JOURNAL_PERIOD;

	if (part && applies) {
		size_t done = (part - JOURNAL_SIZE) / sizeof(uint64_t);

		apply(writer->journal + done, JOURNAL_STORES - done);
	}
	writer->progress += JOURNAL_PERIOD - part;
}

void journal_open(struct ring_writer *writer, bool advances)
{
	struct change change;

	if (!change_init(&change, writer))
		return;
	list_stores(&change, advances ? change.queue.free : NULL);
	apply(change.room + JOURNAL_STORES, change.count);
	__atomic_store_n(&writer->renewable, UINT64_MAX, __ATOMIC_RELAXED);
	announce(&change, advances);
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

static bool carry_out(struct change *change, const struct rec_thread_ *thread, uint64_t progress)
{
	struct ring_writer *writer = change->writer;
	struct journal_store *stores = change->room + change->count;

	// All journals are equally long. A short one begins with stores that change nothing.
	for (size_t i = 0; i < JOURNAL_STORES - change->count; i++)
		stores[i] = (struct journal_store){ &writer->limit, 0 };

	bool done = commit_step(writer, thread, &progress, writer->journal, stores, JOURNAL_SIZE);

	for (size_t i = 0; done && i < JOURNAL_STORES; i++)
		done = commit_step(writer, thread, &progress, stores[i].at, &stores[i].value,
				   sizeof(stores[i].value));
	return done;
}

static inline bool try_renew(struct ring_writer *writer, const struct rec_thread_ *thread,
			     uint64_t record)
{
	uint64_t progress = __atomic_load_n(&writer->progress, __ATOMIC_RELAXED), draft[4];
	struct handle *next = NULL;
	struct change change;
	struct interval last;

	if (progress % JOURNAL_PERIOD || !__atomic_load_n(&writer->renewable, __ATOMIC_RELAXED))
		return false;
	// From here on, a handler that records makes progress.
	ring_interrupt(writer);
	atomic_signal_fence(memory_order_seq_cst);
	if (!change_init(&change, writer))
		return false;

	const struct handle *current = change.queue.current;
	bool was_still = last_interval(&change, &last);
	size_t size = record_size(record, writer->slot_size) + (was_still ? sizeof(draft) : 0);

	if (change.pos + size > current->start + current->capacity) {
		next = take_released(&change);
		next = next ? next : change.queue.free;
		if (!next || next->offset >= SPARE_OFFSET ||
		    change.queue.free_count <= ring_keeps_spare(writer, change.rings))
			return false;
	}
	list_stores(&change, next);
	if (!carry_out(&change, thread, progress))
		return false;
	announce(&change, next);
	draft[2] = last.from;
	draft[3] = last.to;
	return !was_still || ring_try_write(writer, thread, true, STILL_MARK, draft, sizeof(last));
}

#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
#else
#define AnnotateIgnoreReadsBegin(file, line) ((void)0)
#define AnnotateIgnoreReadsEnd(file, line) ((void)0)
#endif

// A thread that sleeps here through a stop may read handles that the next recording has given to
// others. That is a race, but its commit then fails.
bool ring_try_renew(struct ring_writer *writer, const struct rec_thread_ *thread, uint64_t record)
{
	AnnotateIgnoreReadsBegin(__FILE__, __LINE__);

	bool done = try_renew(writer, thread, record);

	AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
	return done;
}
