#include "recording/recording.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/base/sparse.h"

#define SEGMENT_SIZE_MIN (16u << 10)
#define BACKLOG_MAX (1u << 20)
// Every call of a hot function is paid for until the flusher has seen it.
#define MUTING_BACKLOG_MAX (128u << 10)
#define SHARED_PER_CORE (4ull << 20)
#define CLOSE_PATIENCE_NS 2000000000

struct wiped {
	struct recording recording;
	_Atomic uint32_t visitors; // hold the recording open without a producer to say so in
	_Atomic uint32_t count;
	_Atomic bool is_at_rest; // the last recording to close saw every slow path end
};

// NULL until the first recording.
static struct wiped *_Atomic wiped;
static struct sparse producers = { .wiped_by_fork = true };

// @index is below the count.
static struct producer *producer_at(uint32_t index)
{
	return sparse_find(&producers, index, sizeof(struct producer));
}

uint32_t count_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? CPU_SETSIZE
							   : (uint32_t)CPU_COUNT(&cores);
}

struct recording *recording_get(void)
{
	struct wiped *all = atomic_load(&wiped);

	// ORDER(recording_get:A), pairs with recording_open:A.
	return all && atomic_load(&all->recording.open) ? &all->recording : NULL;
}

struct recording *recording_create(struct mapping *mapping, enum clock_kind clock,
				   const struct settings *settings)
{
	uint64_t ring_size = settings->ring_size;
	static uint64_t number;
	struct wiped *all = wiped ? wiped : pages_alloc(sizeof(*all));
	uint32_t segment_size = SEGMENT_SIZE_MAX;

	if (!all)
		return NULL;
	madvise(all, sizeof(*all), MADV_WIPEONFORK);
	atomic_store(&wiped, all);
	// The probes of earlier recordings' threads read their rings' positions.
	for (uint32_t i = 0; i < all->count; i++)
		if (!mapping_require_ring(mapping, i))
			return NULL;
	// A chunk is at least a segment, and a store or a rotated file must hold several.
	while (segment_size > SEGMENT_SIZE_MIN &&
	       segment_size > min_u64(ring_size, settings_chunk_room(settings)) / 8)
		segment_size /= 2;

	struct recording *recording = &all->recording;

	recording->number = ++number;
	recording->id = mapping->header->id;
	recording->rings.mapping = mapping;
	recording->rings.clock = clock;
	recording->rings.needs_guard = clock == CLOCK_KIND_MONOTONIC && clock_is_replaced();
	recording->rings.wait = settings->wait;
	recording->keeps = settings->keep;
	recording->snapshot_wanted = false;
	recording->rings.segment_size = segment_size;
	recording->rings.segment_max = (uint32_t)(ring_size / segment_size);
	recording->rings.backlog =
		min_u64(ring_size / 5, settings->mute_ns ? MUTING_BACKLOG_MAX : BACKLOG_MAX);
	recording->rings.is_adaptive = settings->adaptive && clock != CLOCK_KIND_LOGICAL;
	recording->rings.gap_ticks = !settings->sched || clock == CLOCK_KIND_LOGICAL ? 0
				     : clock == CLOCK_KIND_RDTSC ? RDTSC_GAP_TICKS
								 : SCHED_GAP_NS;
	all->is_at_rest = false;
	recording->rings.shared_max = (uint32_t)(count_cores() * SHARED_PER_CORE / segment_size);
	recording->rings.handle_count = recording->rings.large_count = 0;
	for (uint32_t i = 0; i < all->count; i += 64)
		recording->rings.moving[i / 64] = 0;
	recording->threads = 0;
	return recording;
}

bool recording_close(struct recording *recording)
{
	struct wiped *all = wiped;
	uint64_t deadline = clock_now_ns() + CLOSE_PATIENCE_NS;
	bool idle, busy;

	// ORDER(recording_close:A), pairs with producer_enter:A.
	atomic_store(&recording->open, false);
	// Seeing none once is enough: whoever comes later finds the recording closed.
	while (!(idle = !atomic_load(&all->visitors)) && clock_now_ns() < deadline)
		sleep_us(50);
	for (uint32_t i = 0; i < atomic_load(&all->count); i++) {
		while ((busy = atomic_load(&producer_at(i)->busy)) && clock_now_ns() < deadline)
			sleep_us(50);
		idle &= !busy;
		ring_close(&producer_at(i)->writer);
		if (!busy && producer_at(i)->recording == recording->number)
			ring_wake_writer(&recording->rings, producer_at(i)->writer.ring);
	}
	atomic_store(&all->is_at_rest, idle);
	return idle;
}

void recording_close_rings(void)
{
	for (uint32_t i = 0; wiped && i < atomic_load(&wiped->count); i++)
		ring_close(&producer_at(i)->writer);
}

void recording_interrupt_ring(uint32_t index)
{
	ring_interrupt(&producer_at(index)->writer);
}

const struct sched_totals *recording_last_sample(uint32_t index)
{
	const struct producer *producer = producer_at(index);

	// ORDER(recording_close:A), pairs with producer_enter:A.
	return recording_get() || !atomic_load(&wiped->is_at_rest) ? NULL : &producer->sampled;
}

void *recording_owner(uint32_t index)
{
	return producer_at(index)->owner;
}

// Sends every running restartable sequence to its way out, and has every thread see all stores.
static bool abort_sequences(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0) &&
	       !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0);
}

bool recording_quiesce(const struct producer *own)
{
	bool quiet = !wiped || atomic_load(&wiped->count) == !!own;

	if (!quiet) {
		// A journal that was under way may have opened its ring again.
		abort_sequences();
		recording_close_rings();
		quiet = abort_sequences();
	}
	for (uint32_t i = 0; wiped && i < atomic_load(&wiped->count); i++)
		quiet &= !ring_has_late_writer(&producer_at(i)->writer);
	return quiet;
}

void recording_forget(void)
{
	// An emulator may take the advice to wipe them, and do nothing.
	if (!wiped || !wiped->recording.number)
		return;
	for (uint32_t i = 0; i < wiped->count; i++)
		memset(producer_at(i), 0, sizeof(struct producer));
	memset(wiped, 0, sizeof(*wiped));
}

// Return: the recording, held open until visit_end(); or NULL, with nothing to undo.
static struct recording *visit_begin(void)
{
	if (!wiped)
		return NULL;
	// ORDER(producer_enter:A), pairs with recording_close:A.
	atomic_fetch_add(&wiped->visitors, 1);

	struct recording *recording = recording_get();

	if (!recording)
		atomic_fetch_sub(&wiped->visitors, 1);
	return recording;
}

static void visit_end(void)
{
	atomic_fetch_sub(&wiped->visitors, 1);
}

bool recording_omit(enum omission kind, uint64_t count)
{
	struct recording *recording = visit_begin();

	if (!recording)
		return false;
	ring_file_omit(recording->rings.mapping->header, kind, count);
	visit_end();
	return true;
}

// A ring's header is mapped before its index is taken: once a later ring has begun, the flusher
// reads this one's too, however far its thread has got.
static struct producer *take_producer(const struct rings *rings, void *owner)
{
	uint32_t index = atomic_load(&wiped->count), mapped_page = UINT32_MAX;

	do {
		if (index == RING_MAX || !sparse_get(&producers, index, sizeof(struct producer)))
			return NULL;

		uint32_t page = index * RING_HEADER_SIZE / (uint32_t)getpagesize();

		if (page != mapped_page && !mapping_require_ring(rings->mapping, index))
			return NULL;
		mapped_page = page;
	} while (!atomic_compare_exchange_weak(&wiped->count, &index, index + 1));
	producer_at(index)->owner = owner;
	producer_at(index)->index = index;
	return producer_at(index);
}

struct producer *producer_create(void *owner)
{
	struct recording *recording = visit_begin();
	struct producer *producer = recording ? take_producer(&recording->rings, owner) : NULL;

	if (recording)
		visit_end();
	return producer;
}

struct recording *producer_enter(struct producer *producer)
{
	// ORDER(producer_enter:A), pairs with recording_close:A.
	atomic_store(&producer->busy, true);

	struct recording *recording = recording_get();

	if (recording && producer->recording != recording->number &&
	    ring_begin(&producer->writer, &recording->rings, producer->index)) {
		producer->begun = false;
		producer->recording = recording->number;
	}
	if (recording && producer->recording == recording->number)
		return recording;
	producer_exit(producer);
	return NULL;
}

void producer_exit(struct producer *producer)
{
	atomic_store(&producer->busy, false);
}

void producer_hand_over(struct producer *producer)
{
	producer->begun = false;
	producer->sampled.life = 0;
	ring_close(&producer->writer);
}

bool producer_has_begun(const struct producer *producer)
{
	const struct recording *recording = recording_get();

	return recording && producer && producer->begun && producer->recording == recording->number;
}

bool producer_has_backlog(const struct producer *producer)
{
	const struct recording *recording = visit_begin();

	if (!recording)
		return false;

	const struct ring *ring = rings_at(&recording->rings, producer->index);
	bool has_backlog = atomic_load(&ring->write_pos) - atomic_load(&ring->read_pos) >
			   2 * recording->rings.backlog;

	visit_end();
	return has_backlog;
}
