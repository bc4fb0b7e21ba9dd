// A ring starts with two small segments, which serve a quiet thread for good. A busy one gets
// large ones as its backlog grows, up to REC_RING, and uses the one released last, which is the
// likeliest to be in cache.
#include "common/ring/writer.h"

#include "common/ring/shed.h"
#include "thread/self.h"

#define SMALL_SIZE ((size_t)8 << 10)
// With these a ring can always shed: one that the flusher is in, one sealed, one open, one spare.
#define LARGE_NEEDED 4

void ring_set_limit(struct lane *lane, uint64_t limit)
{
	// Relaxed: see recording_close:A. The owner's probes come after this in program order.
	uint64_t inline_limit = limit && rec_thread_.rseq_cs != &no_rseq_cs ? limit : 0;

	__atomic_store_n(&lane->limit, limit, __ATOMIC_RELAXED);
	__atomic_store_n(&lane->probe.logical_limit,
			 inline_limit && lane->clock == CLOCK_KIND_LOGICAL ? limit : 0,
			 __ATOMIC_RELAXED);
	__atomic_store_n(&lane->probe.timed_limit,
			 inline_limit && lane->clock > CLOCK_KIND_MONOTONIC ? limit : 0,
			 __ATOMIC_RELAXED);
}

static uint64_t write_pos(const struct lane *lane)
{
	// Relaxed: only this thread stores it.
	return atomic_load_explicit(&lane->ring->write_pos, memory_order_relaxed);
}

static void push_free(struct lane *lane, const struct recording *recording, struct segment *segment)
{
	// Small segments retire once there are enough large ones to take turns.
	if (segment->capacity < SMALL_SIZE && lane->large_count >= 2)
		return;
	segment->next_free = lane->free;
	lane->free = mapping_offset(recording->mapping, segment);
	lane->free_count++;
}

static struct segment *pop_free(struct lane *lane, const struct recording *recording)
{
	struct segment *segment = mapping_segment(recording->mapping, lane->free);

	lane->free = segment->next_free;
	lane->free_count--;
	atomic_store_explicit(&segment->next, 0, memory_order_relaxed); // nobody can reach it yet
	return segment;
}

static void reclaim(struct lane *lane, const struct recording *recording)
{
	// ORDER(ring_reclaim:A), pairs with ring_release:A.
	uint64_t unread = atomic_load_explicit(&lane->ring->read_segment, memory_order_acquire);

	while (lane->oldest != mapping_segment(recording->mapping, unread)) {
		struct segment *done = lane->oldest;

		lane->oldest = mapping_segment(recording->mapping, atomic_load(&done->next));
		push_free(lane, recording, done);
		if (done == lane->previous)
			lane->previous = NULL;
	}
}

static bool grow(struct lane *lane, const struct recording *recording)
{
	struct segment *segment =
		lane->large_count < recording->segment_max
			? mapping_take(recording->mapping, recording->segment_size,
				       lane->large_count < LARGE_NEEDED ? NEED_TO_SHED
									: NEED_TO_GROW)
			: NULL;

	if (!segment)
		return false;
	segment->capacity = recording->segment_size - sizeof(*segment);
	lane->large_count++;
	push_free(lane, recording, segment);
	return true;
}

static void make_current(struct lane *lane, struct segment *segment)
{
	lane->current = segment;
	lane->probe.bias = (uintptr_t)segment->records - segment->start;
}

bool ring_begin(struct lane *lane, struct recording *recording, uint32_t index)
{
	struct mapping *mapping = recording->mapping;
	struct segment *first = mapping_take(mapping, 2 * SMALL_SIZE, NEED_TO_BEGIN);

	if (!first)
		return false;
	struct segment *second = (void *)((char *)first + SMALL_SIZE);
	uint64_t count = atomic_load(&mapping->header->ring_count);

	first->capacity = second->capacity = SMALL_SIZE - sizeof(*first);
	lane->clock = recording->clock;
	lane->slot_size = recording->clock == CLOCK_KIND_LOGICAL ? 8 : 16;
	lane->begun = false;
	lane->recording = recording->number;
	lane->ring = &mapping->rings[index];
	lane->oldest = first;
	lane->previous = NULL;
	lane->free = lane->free_count = lane->large_count = 0;
	push_free(lane, recording, second);
	make_current(lane, first);

	// ORDER(ring_begin:A), pairs with ring_find:A.
	atomic_store(&lane->ring->read_segment, mapping_offset(mapping, first));
	while (count <= index &&
	       !atomic_compare_exchange_weak(&mapping->header->ring_count, &count, index + 1))
		;
	return true;
}

static void advance(struct lane *lane, const struct recording *recording)
{
	struct segment *next = pop_free(lane, recording);

	lane->current->end = next->start = write_pos(lane);
	// ORDER(ring_link:A), pairs with ring_peek:B.
	atomic_store_explicit(&lane->current->next, mapping_offset(recording->mapping, next),
			      memory_order_release);
	lane->previous = lane->current;
	make_current(lane, next);
}

/*
 * Drops the whole calls in the current segment, by putting a copy without them in its place. The
 * copy ends at the same position, so the one exchange commits it, and a death finds either whole.
 */
static bool shed(struct lane *lane, const struct recording *recording, size_t size)
{
	struct segment *full = lane->current, *spare = pop_free(lane, recording);
	uint64_t expected = mapping_offset(recording->mapping, full);
	struct text records = { full->records, write_pos(lane) - full->start };
	size_t room = min_u64(spare->capacity - max_u64(spare->capacity / 4, size), records.size);
	size_t kept = shed_records(records, spare->records, room, lane->slot_size);

	spare->start = write_pos(lane) - kept;

	// ORDER(ring_shed:A), pairs with ring_claim:A.
	if (kept == SHED_FAILED ||
	    !atomic_compare_exchange_strong(&lane->previous->next, &expected,
					    mapping_offset(recording->mapping, spare))) {
		push_free(lane, recording, spare);
		return false;
	}
	// Tells a reader in another process that its copy may be of the segment that is now free.
	// ORDER(ring_swapped:A), pairs with ring_recheck:A.
	atomic_fetch_add(&lane->ring->sheds, 1);
	atomic_thread_fence(memory_order_release);
	push_free(lane, recording, full);
	make_current(lane, spare);
	return true;
}

static bool fits(const struct lane *lane, size_t size)
{
	return write_pos(lane) + size <= lane->current->start + lane->current->capacity;
}

// Under `drop`, the last segment that can be had is kept for folding.
static bool may_advance(struct lane *lane, const struct recording *recording)
{
	bool keeps_spare = !recording->wait && lane->large_count + 1 >= LARGE_NEEDED;

	while (lane->free_count <= keeps_spare)
		if (!grow(lane, recording))
			return false;
	return true;
}

static enum room find_room(struct lane *lane, struct recording *recording, size_t size)
{
	reclaim(lane, recording);
	if (may_advance(lane, recording)) {
		advance(lane, recording);
		if (write_pos(lane) - atomic_load(&lane->ring->read_pos) >= recording->backlog)
			recording_ring_bell(recording, BELL_BACKLOG);
		return ROOM_MADE;
	}
	recording_ring_bell(recording, BELL_STARVED);
	if (recording->wait)
		return ROOM_WAIT;
	if (!lane->free_count || ring_pending_overrun(lane->ring))
		return ROOM_NONE;
	if (lane->previous && shed(lane, recording, size))
		return ROOM_MADE;
	// If the flusher has come as far as the current segment, it is about to release the others.
	if (lane->previous && !(atomic_load(&lane->previous->next) & SEGMENT_CLAIMED))
		return ROOM_NONE;
	advance(lane, recording);
	return ROOM_MADE;
}

enum room ring_make_room(struct lane *lane, struct recording *recording, size_t size)
{
	enum room room = fits(lane, size) ? ROOM_MADE : find_room(lane, recording, size);

	ring_set_limit(lane,
		       room == ROOM_MADE ? lane->current->start + lane->current->capacity : 0);
	return room;
}

void ring_overrun(struct lane *lane, uint64_t record)
{
	struct overrun *overrun = &lane->ring->overrun;

	if (!ring_pending_overrun(lane->ring)) {
		*overrun = (struct overrun){ 0 };
		atomic_signal_fence(memory_order_seq_cst); // a death must not revive the old counts
		lane->ring->overrun_pos = write_pos(lane);
	}
	overrun_add(overrun, record);
}

void overrun_add(struct overrun *overrun, uint64_t record)
{
	uint32_t kind = record_kind(record);

	overrun->marks += record_is_programs_mark(record);
	overrun->unsure |= kind != RECORD_MARK && kind & (RECORD_SPECIAL | RECORD_QUIET);
	overrun->events += record_is_event(record);
	if (kind & RECORD_SPECIAL)
		return;
	if (!(kind & RECORD_EXIT))
		overrun->opened++;
	else if (overrun->opened)
		overrun->opened--;
	else
		overrun->closed++;
}
