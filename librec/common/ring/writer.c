// A ring starts with two small segments, which serve a quiet thread for good. A busy one gets
// large ones as its backlog grows, up to REC_RING, and uses the one released last, which is the
// likeliest to be in cache.
#include "common/ring/writer.h"

#include "common/ring/shed.h"

#define SMALL_SIZE ((size_t)8 << 10)
// With these a ring can always shed: one that the flusher is in, one sealed, one open, one spare.
#define LARGE_NEEDED 4
#define WAIT_SLICE_NS 50000000

static void set_limit(struct ring_writer *writer, uint64_t limit)
{
	bool timed = writer->clock != CLOCK_KIND_LOGICAL;
	// Probes and thunks test where their record begins, and can read only the counter.
	uint64_t last =
		limit && writer->clock != CLOCK_KIND_MONOTONIC ? limit - (timed ? 8 : 0) : 0;

	// Relaxed: see recording_close:A. The owner's probes come after this in program order.
	__atomic_store_n(&writer->limit, limit, __ATOMIC_RELAXED);
	__atomic_store_n(&writer->lane.logical_limit, timed ? 0 : last, __ATOMIC_RELAXED);
	__atomic_store_n(&writer->lane.timed_limit, timed ? last : 0, __ATOMIC_RELAXED);
	if (writer->ring)
		__atomic_store_n(&writer->ring->limit, last, __ATOMIC_RELAXED);
}

void ring_close(struct ring_writer *writer)
{
	set_limit(writer, 0);
}

static uint64_t write_pos(const struct ring_writer *writer)
{
	// Relaxed: only this thread stores it.
	return atomic_load_explicit(&writer->ring->write_pos, memory_order_relaxed);
}

static void push_free(struct ring_writer *writer, struct segment *segment)
{
	// Small segments retire once there are enough large ones to take turns.
	if (segment->capacity < SMALL_SIZE && writer->large_count >= 2)
		return;
	segment->next_free = writer->free;
	writer->free = segment->offset;
	writer->free_count++;
}

static struct segment *pop_free(struct ring_writer *writer)
{
	struct segment *segment = rings_segment(writer->rings, writer->free);

	writer->free = segment->next_free;
	writer->free_count--;
	atomic_store_explicit(&segment->next, 0, memory_order_relaxed); // nobody can reach it yet
	return segment;
}

static void reclaim(struct ring_writer *writer)
{
	// ORDER(ring_reclaim:A), pairs with ring_release:A.
	uint64_t unread = atomic_load_explicit(&writer->ring->read_segment, memory_order_acquire);

	while (writer->oldest != rings_segment(writer->rings, unread)) {
		struct segment *done = writer->oldest;

		writer->oldest = rings_segment(writer->rings, atomic_load(&done->next));
		push_free(writer, done);
		if (done == writer->previous)
			writer->previous = NULL;
	}
}

static struct segment *new_segment(const struct rings *rings, uint64_t offset, size_t size)
{
	struct segment *segment = rings_segment(rings, offset);

	segment->offset = offset;
	segment->capacity = size - sizeof(*segment);
	return segment;
}

static bool grow(struct ring_writer *writer, enum need need)
{
	const struct rings *rings = writer->rings;
	uint64_t offset = mapping_take(rings->mapping, rings->segment_size, need);

	if (!offset)
		return false;
	writer->large_count++;
	push_free(writer, new_segment(rings, offset, rings->segment_size));
	return true;
}

// Once the file has room again, a private segment gives way to one that would outlive the process.
static void replace_private(struct ring_writer *writer)
{
	if (!writer->free_count || writer->free < SPARE_OFFSET)
		return;

	struct segment *private = pop_free(writer);

	if (!grow(writer, NEED_TO_GROW))
		push_free(writer, private);
	else if (private->capacity >= SMALL_SIZE)
		writer->large_count--;
}

static void make_current(struct ring_writer *writer, struct segment *segment)
{
	writer->current = segment;
	writer->ring->bias = writer->lane.bias = (uintptr_t)segment->records - segment->start;
}

bool ring_begin(struct ring_writer *writer, struct rings *rings, uint32_t index)
{
	struct mapping *mapping = rings->mapping;
	uint64_t offset = mapping_take(mapping, 2 * SMALL_SIZE, NEED_TO_BEGIN);

	if (!offset)
		return false;

	struct segment *first = new_segment(rings, offset, SMALL_SIZE);
	struct segment *second = new_segment(rings, offset + SMALL_SIZE, SMALL_SIZE);
	uint64_t count = atomic_load(&mapping->header->ring_count);

	writer->rings = rings;
	writer->clock = rings->clock;
	writer->needs_guard = rings->needs_guard;
	writer->slot_size = rings->clock == CLOCK_KIND_LOGICAL ? 8 : 16;
	writer->ring = rings_at(rings, index);
	writer->oldest = first;
	writer->previous = NULL;
	writer->free = writer->free_count = writer->large_count = 0;
	push_free(writer, second);
	make_current(writer, first);

	// ORDER(ring_begin:A), pairs with ring_find:A.
	atomic_store(&writer->ring->read_segment, first->offset);
	while (count <= index &&
	       !atomic_compare_exchange_weak(&mapping->header->ring_count, &count, index + 1))
		;
	return true;
}

static void advance(struct ring_writer *writer)
{
	struct segment *next = pop_free(writer);

	writer->current->end = next->start = write_pos(writer);
	// ORDER(ring_link:A), pairs with ring_peek:B.
	atomic_store_explicit(&writer->current->next, next->offset, memory_order_release);
	writer->previous = writer->current;
	make_current(writer, next);
}

/*
 * Drops the whole calls in the current segment, by putting a copy without them in its place. The
 * copy ends at the same position, so the one exchange commits it, and a death finds either whole.
 */
static bool shed(struct ring_writer *writer, size_t size)
{
	struct segment *full = writer->current, *spare = pop_free(writer);
	uint64_t expected = full->offset;
	struct text records = { full->records, write_pos(writer) - full->start };
	size_t room = min_u64(spare->capacity - max_u64(spare->capacity / 4, size), records.size);
	size_t kept = shed_records(records, spare->records, room, writer->slot_size);

	spare->start = write_pos(writer) - kept;

	// ORDER(ring_shed:A), pairs with ring_claim:A.
	if (kept == SHED_FAILED ||
	    !atomic_compare_exchange_strong(&writer->previous->next, &expected, spare->offset)) {
		push_free(writer, spare);
		return false;
	}
	// Tells a reader in another process that its copy may be of the segment that is now free.
	// ORDER(ring_swapped:A), pairs with ring_recheck:A.
	atomic_fetch_add(&writer->ring->sheds, 1);
	atomic_thread_fence(memory_order_release);
	push_free(writer, full);
	make_current(writer, spare);
	return true;
}

static bool fits(const struct ring_writer *writer, size_t size)
{
	return write_pos(writer) + size <= writer->current->start + writer->current->capacity;
}

// Under `drop`, the last segment that can be had is kept for shedding.
static bool may_advance(struct ring_writer *writer)
{
	bool keeps_spare = !writer->rings->wait && writer->large_count + 1 >= LARGE_NEEDED;

	while (writer->free_count <= keeps_spare)
		if (writer->large_count >= writer->rings->segment_max ||
		    !grow(writer, writer->large_count < LARGE_NEEDED ? NEED_TO_SHED : NEED_TO_GROW))
			return false;
	return true;
}

static enum room find_room(struct ring_writer *writer, size_t size)
{
	reclaim(writer);
	replace_private(writer);
	if (may_advance(writer)) {
		advance(writer);
		if (write_pos(writer) - atomic_load(&writer->ring->read_pos) >=
		    writer->rings->backlog)
			rings_wake_flusher(writer->rings, BELL_BACKLOG);
		return ROOM_MADE;
	}
	rings_wake_flusher(writer->rings, BELL_STARVED);
	if (writer->rings->wait)
		return ROOM_WAIT;
	if (!writer->free_count || ring_pending_overrun(writer->ring))
		return ROOM_NONE;
	if (writer->previous && shed(writer, size))
		return ROOM_MADE;
	// If the flusher has come as far as the current segment, it is about to release the others.
	if (writer->previous && !(atomic_load(&writer->previous->next) & SEGMENT_CLAIMED))
		return ROOM_NONE;
	advance(writer);
	return ROOM_MADE;
}

static enum room make_room(struct ring_writer *writer, size_t size)
{
	enum room room = fits(writer, size) ? ROOM_MADE : find_room(writer, size);

	set_limit(writer,
		  room == ROOM_MADE ? writer->current->start + writer->current->capacity : 0);
	return room;
}

enum room ring_make_room(struct ring_writer *writer, uint64_t record)
{
	const struct overrun *overrun = ring_pending_overrun(writer->ring);
	enum room room = overrun ? ring_write_overrun(writer, overrun) : ROOM_MADE;

	return room == ROOM_MADE ? make_room(writer, record_size(record, writer->slot_size)) : room;
}

uint64_t ring_write(struct ring_writer *writer, uint64_t record, struct text values)
{
	uint64_t pos = write_pos(writer), no_rseq;
	uint64_t *slots = (void *)(writer->current->records + (pos - writer->current->start));

	slots[writer->slot_size / 8 - 1] = clock_ticks(writer->clock);
	slots[0] = record = record_with_key(record, pos);
	if (values.size)
		memcpy((char *)slots + writer->slot_size, values.data, values.size);
	// Changes nothing. ThreadSanitizer cannot see the release in the assembly, but sees this.
	atomic_store_explicit(&writer->ring->write_pos, pos, memory_order_release);
	// The sequence copies the record onto itself, so its instructions also run under emulators
	// that have no restartable sequences.
	commit(&writer->lane.bias, &writer->limit, (uint64_t *)&writer->ring->write_pos, &no_rseq,
	       pos, slots, record_size(record, writer->slot_size));
	return record;
}

enum room ring_write_overrun(struct ring_writer *writer, const struct overrun *overrun)
{
	const uint64_t counts[] = { overrun->events, overrun->closed, overrun->opened,
				    overrun->unsure, overrun->marks };
	uint8_t values[ARRAY_SIZE(counts) * VALUE_OVERHEAD];
	struct text text = values_put_uints(values, counts, ARRAY_SIZE(counts));
	// Asks for more than a segment that has just overrun can have left.
	enum room room = make_room(writer, RECORD_VALUES_MAX + 128);

	if (room == ROOM_MADE)
		ring_write(writer, record_make_mark(MARK_OVERRUN, 0, text.size), text);
	return room;
}

void ring_wait(struct rings *rings, uint32_t releases)
{
	// ORDER(room_wait:A), pairs with room_wake:A.
	atomic_fetch_add(&rings->waiters, 1);
	futex_wait(&rings->releases, releases, WAIT_SLICE_NS);
	atomic_fetch_sub(&rings->waiters, 1);
}

uint64_t ring_overrun(struct ring_writer *writer, uint64_t record)
{
	struct overrun *overrun = &writer->ring->overrun;

	if (!ring_pending_overrun(writer->ring)) {
		*overrun = (struct overrun){ 0 };
		atomic_signal_fence(memory_order_seq_cst); // a death must not revive the old counts
		writer->ring->overrun_pos = write_pos(writer);
	}
	record = record_with_key(record, overrun->events * 8 + RECORD_KEY_DROPPED);
	overrun_add(overrun, record);
	return record;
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
