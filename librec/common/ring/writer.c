// A ring starts with two small segments, which serve a quiet thread for good. A busy one gets
// large ones as its backlog grows, up to REC_RING, and uses the one released last, which is the
// likeliest to be in cache.
#include "common/ring/writer.h"

#include "common/base/sparse.h"
#include "common/ring/commit.h"
#include "common/ring/shed.h"

#define WAIT_SLICE_NS 50000000

// Each recording uses them again from the first on.
static struct sparse handles;

static uint64_t write_pos(const struct ring_writer *writer)
{
	// Relaxed: only this thread stores it.
	return atomic_load_explicit(&writer->ring->write_pos, memory_order_relaxed);
}

static bool is_large(const struct handle *handle)
{
	return handle->capacity >= SMALL_SEGMENT_SIZE;
}

// A pinned segment is set aside, and another may be taken in its place.
static bool park(struct ring_writer *writer, const struct handle *handle)
{
	for (struct pin *pin = writer->pins; pin < writer->pins + PINS_MAX; pin++) {
		if (pin->handle != handle)
			continue;
		pin->is_parked = pin->reservation;
		pin->handle = pin->is_parked ? pin->handle : NULL;
		writer->large_count -= pin->is_parked && is_large(handle);
		return pin->is_parked;
	}
	return false;
}

static void push_free(struct ring_writer *writer, struct handle *handle)
{
	if (park(writer, handle) || handle_retires(writer, handle))
		return;
	handle->link = writer->queue.free;
	writer->queue.free = handle;
	writer->queue.free_count++;
}

static struct handle *pop_free(struct ring_writer *writer)
{
	struct handle *handle = writer->queue.free;

	writer->queue.free = handle->link;
	writer->queue.free_count--;
	return handle;
}

static void unpin(struct ring_writer *writer, struct pin *pin)
{
	struct pin old = *pin;

	*pin = (struct pin){ 0 };
	if (old.is_parked) {
		writer->large_count += is_large(old.handle);
		push_free(writer, old.handle);
	}
}

// Takes a free pin, whose reservation is 0. If there is none, the oldest is given up: a handler may
// leave by longjmp(), and its probe then never lets go.
static void pin_reserved(struct ring_writer *writer, struct handle *handle)
{
	struct pin *pin = writer->pins;

	for (size_t i = 1; i < PINS_MAX; i++)
		if (writer->pins[i].reservation < pin->reservation)
			pin = &writer->pins[i];
	unpin(writer, pin);
	*pin = (struct pin){ writer->reservation, handle };
	writer->reservation = 0;
}

static void reclaim(struct ring_writer *writer)
{
	// ORDER(ring_reclaim:A), pairs with ring_release:A.
	uint64_t unread = atomic_load_explicit(&writer->ring->read_segment, memory_order_acquire);
	struct queue *queue = &writer->queue;

	for (struct pin *pin = writer->pins; pin < writer->pins + PINS_MAX; pin++)
		if (!pin->reservation)
			unpin(writer, pin);
	while (queue->oldest != queue->current &&
	       queue->oldest->offset != (unread & ~(uint64_t)SEGMENT_CLAIMED)) {
		struct handle *done = queue->oldest;

		queue->oldest = done->link;
		push_free(writer, done);
		if (done == queue->previous)
			queue->previous = NULL;
	}
}

static struct handle *new_segment(struct rings *rings, uint64_t offset, size_t size)
{
	struct handle *handle =
		offset ? sparse_get(&handles, rings->handle_count++, sizeof(*handle)) : NULL;

	if (!handle)
		return NULL;
	*handle = (struct handle){ .segment = rings_segment(rings, offset),
				   .offset = offset,
				   .capacity = size - sizeof(struct segment) };
	handle->segment->capacity = handle->capacity;
	return handle;
}

static bool grow(struct ring_writer *writer, enum need need)
{
	struct rings *rings = writer->rings;
	struct handle *handle =
		new_segment(rings, mapping_take(rings->mapping, rings->segment_size, need),
			    rings->segment_size);

	if (!handle)
		return false;
	writer->large_count++;
	rings->large_count++;
	push_free(writer, handle);
	return true;
}

// Once the file has room again, a private segment gives way to one that would outlive the process.
static void replace_private(struct ring_writer *writer)
{
	if (!writer->queue.free_count || writer->queue.free->offset < SPARE_OFFSET)
		return;

	struct handle *private = pop_free(writer);

	if (!grow(writer, NEED_TO_GROW))
		push_free(writer, private);
	else if (is_large(private))
		writer->large_count--;
}

bool ring_begin(struct ring_writer *writer, struct rings *rings, uint32_t index)
{
	struct mapping *mapping = rings->mapping;
	uint64_t offset = mapping_take(mapping, 2 * SMALL_SEGMENT_SIZE, NEED_TO_BEGIN);
	struct handle *first = new_segment(rings, offset, SMALL_SEGMENT_SIZE);
	struct handle *second =
		first ? new_segment(rings, offset + SMALL_SEGMENT_SIZE, SMALL_SEGMENT_SIZE) : NULL;
	uint64_t count = atomic_load(&mapping->header->ring_count);

	if (!second)
		return false;
	journal_finish(writer, false);
	memset(writer->pins, 0, sizeof(writer->pins));
	writer->rings = rings;
	writer->clock = rings->clock;
	writer->needs_guard = rings->needs_guard;
	writer->gap_ticks = rings->gap_ticks;
	writer->slot_size = rings->clock == CLOCK_KIND_LOGICAL ? 8 : 16;
	__atomic_store_n(&writer->ring, rings_at(rings, index), __ATOMIC_RELAXED);
	writer->index = index;
	writer->reservation = writer->large_count = 0;
	writer->queue = (struct queue){ .oldest = first, .current = first };
	push_free(writer, second);

	// ORDER(ring_begin:A), pairs with ring_find:A.
	atomic_store(&writer->ring->read_segment, first->offset);
	while (count <= index &&
	       !atomic_compare_exchange_weak(&mapping->header->ring_count, &count, index + 1))
		;
	return true;
}

bool ring_is_reserved(const struct ring_writer *writer)
{
	return writer->ring &&
	       __atomic_load_n(&writer->reservation, __ATOMIC_RELAXED) == write_pos(writer) + 1;
}

bool ring_has_late_writer(const struct ring_writer *writer)
{
	for (size_t i = 0; i < PINS_MAX; i++)
		if (__atomic_load_n(&writer->pins[i].reservation, __ATOMIC_RELAXED))
			return true;
	return ring_is_reserved(writer);
}

static void advance(struct ring_writer *writer)
{
	struct handle *full = writer->queue.current;

	journal_open(writer, true);
	if (ring_is_reserved(writer))
		pin_reserved(writer, full);
}

/*
 * Drops the whole calls in the current segment, by putting a copy without them in its place. The
 * copy ends at the same position, so the one exchange commits it, and a death finds either whole.
 */
static bool shed(struct ring_writer *writer, size_t size)
{
	struct queue *queue = &writer->queue;
	struct handle *full = queue->current, *spare = pop_free(writer);
	uint64_t expected = full->offset;
	struct text records = { full->segment->records, write_pos(writer) - full->start };
	size_t room = min_u64(spare->capacity - max_u64(spare->capacity / 4, size), records.size);
	size_t kept = shed_records(records, spare->segment->records, room, writer->slot_size);

	spare->segment->start = spare->start = write_pos(writer) - kept;
	// Relaxed: nobody can reach it yet.
	atomic_store_explicit(&spare->segment->next, 0, memory_order_relaxed);

	// ORDER(ring_shed:A), pairs with ring_claim:A.
	if (kept == SHED_FAILED || !atomic_compare_exchange_strong(&queue->previous->segment->next,
								   &expected, spare->offset)) {
		push_free(writer, spare);
		return false;
	}
	// Tells a reader in another process that its copy may be of the segment that is now free.
	// ORDER(ring_swapped:A), pairs with ring_recheck:A.
	atomic_fetch_add(&writer->ring->sheds, 1);
	atomic_thread_fence(memory_order_release);
	if (ring_is_reserved(writer))
		pin_reserved(writer, full);
	push_free(writer, full);
	queue->previous->link = queue->current = spare;
	journal_open(writer, false);
	return true;
}

// With more busy threads than cores, rings that grow only keep the flusher from running.
static bool may_grow(const struct ring_writer *writer)
{
	const struct rings *rings = writer->rings;

	return writer->large_count < rings->segment_max &&
	       !(rings->wait && writer->large_count >= LARGE_NEEDED &&
		 rings->large_count - writer->large_count >= rings->shared_max);
}

static bool may_advance(struct ring_writer *writer)
{
	bool keeps_spare = ring_keeps_spare(writer, writer->rings);

	while (writer->queue.free_count <= keeps_spare)
		if (!may_grow(writer) ||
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
		return ROOM_MADE;
	}

	const struct handle *previous = writer->queue.previous;

	rings_wake_flusher(writer->rings, BELL_STARVED);
	if (writer->rings->wait)
		return ROOM_WAIT;
	if (!writer->queue.free_count || ring_pending_overrun(writer->ring))
		return ROOM_NONE;
	if (previous && shed(writer, size))
		return ROOM_MADE;
	// If the flusher has come as far as the current segment, it is about to release the others.
	if (previous && !(atomic_load(&previous->segment->next) & SEGMENT_CLAIMED))
		return ROOM_NONE;
	advance(writer);
	return ROOM_MADE;
}

static enum room make_room(struct ring_writer *writer, size_t size)
{
	journal_finish(writer, true);

	const struct handle *current = writer->queue.current;
	struct interval last;
	bool was_still = ring_last_interval(writer, &last), was_reserved = ring_is_reserved(writer);
	// A reservation is void only once the position has moved.
	uint64_t mark = was_still      ? STILL_MARK
			: was_reserved ? record_make_mark(MARK_NOTHING, 0, 0)
				       : 0;
	enum room room = ROOM_MADE;

	// So is a pending overrun, which the caller is about to write. A death in between would
	// lose its counts.
	if (ring_pending_overrun(writer->ring))
		mark = 0;
	size += mark ? record_size(mark, writer->slot_size) : 0;
	if (was_reserved || write_pos(writer) + size > current->start + current->capacity)
		room = find_room(writer, size);
	else
		journal_open(writer, false);
	if (room != ROOM_MADE)
		ring_close(writer);
	else if (mark)
		ring_write(writer, mark, (struct text){ (char *)&last, record_values_size(mark) });
	return room;
}

enum room ring_make_room(struct ring_writer *writer, uint64_t record)
{
	const struct overrun *overrun = ring_pending_overrun(writer->ring);
	enum room room = overrun ? ring_write_overrun(writer, overrun) : ROOM_MADE;

	return room == ROOM_MADE ? make_room(writer, record_size(record, writer->slot_size)) : room;
}

// Whether the trace will have a step at the stamp of @record.
static bool makes_step(uint64_t record)
{
	return record_has_time(record) && record != STILL_MARK &&
	       record != record_make_mark(MARK_NOTHING, 0, 0);
}

uint64_t ring_write(struct ring_writer *writer, uint64_t record, struct text values)
{
	uint64_t pos = write_pos(writer), no_rseq;
	uint64_t *slots = (void *)(writer->lane.bias + pos);

	slots[writer->slot_size / 8 - 1] = clock_ticks(writer->clock);
	if (writer->gap_ticks && makes_step(record))
		ring_set_stamp(writer->ring, slots[1]);
	slots[0] = record = record_with_key(record, pos);
	if (values.size)
		memcpy((char *)slots + writer->slot_size, values.data, values.size);
	// Changes nothing. ThreadSanitizer cannot see the release in the assembly, but sees this.
	atomic_store_explicit(&writer->ring->write_pos, pos, memory_order_release);
	// The sequence copies the record onto itself, so its instructions also run under emulators
	// that have no restartable sequences.
	commit(&writer->lane.bias, &(uint64_t){ UINT64_MAX }, (uint64_t *)&writer->ring->write_pos,
	       &no_rseq, pos, slots, record_size(record, writer->slot_size));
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

void ring_wait(struct rings *rings, struct ring *ring, uint64_t oldest)
{
	// ORDER(room_wait:A), pairs with room_wake:A.
	atomic_fetch_add(&rings->waiters, 1);
	futex_wait(ring_wait_word(ring), (uint32_t)oldest, WAIT_SLICE_NS);

	// If a handler has forked meanwhile, the child's count has been wiped.
	uint32_t waiters = atomic_load(&rings->waiters);

	while (waiters && !atomic_compare_exchange_weak(&rings->waiters, &waiters, waiters - 1))
		;
}

uint64_t ring_overrun(struct ring_writer *writer, uint64_t record)
{
	struct overrun *overrun = &writer->ring->overrun;

	if (!ring_pending_overrun(writer->ring)) {
		*overrun = (struct overrun){ 0 };
		atomic_signal_fence(memory_order_seq_cst); // a death must not revive the old counts
		// ORDER(overrun_begin:A), pairs with overrun_look:A.
		atomic_store(&writer->ring->overrun_pos, write_pos(writer));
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
