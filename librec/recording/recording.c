#include "recording/recording.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/ring/writer.h"
#include "thread/self.h"

#define SEGMENT_SIZE_MIN (16u << 10)
#define BACKLOG_MAX (1u << 20)
// Every call of a hot function is paid for until the flusher has seen it.
#define MUTING_BACKLOG_MAX (128u << 10)
#define CLOSE_PATIENCE_NS 2000000000

struct lanes *_Atomic lanes;

// Threads that hold the recording open without a lane to say so in.
static _Atomic uint32_t *laneless(struct lanes *all)
{
	return &all->lane[RING_MAX - 1].owner;
}

struct recording *recording_create(struct mapping *mapping, enum clock_kind clock,
				   const struct settings *settings)
{
	uint64_t ring_size = settings->ring_size;
	static uint64_t number;
	struct lanes *all = lanes ? lanes : pages_alloc(sizeof(*all));
	uint32_t segment_size = SEGMENT_SIZE_MAX;

	if (!all)
		return NULL;
	madvise(all, sizeof(*all), MADV_WIPEONFORK);
	atomic_store(&lanes, all);
	// The probes of earlier recordings' threads read their rings' positions.
	if (all->count &&
	    !mapping_require(mapping, mapping->rings, all->count * sizeof(struct ring)))
		return NULL;
	// A chunk is at least a segment, and a flight recorder's store must hold several.
	while (segment_size > SEGMENT_SIZE_MIN &&
	       (segment_size > ring_size / 8 ||
		(settings->keep && segment_size > settings->keep / 8)))
		segment_size /= 2;

	struct recording *recording = &all->recording;

	recording->number = ++number;
	recording->id = mapping->header->id;
	recording->mapping = mapping;
	recording->clock = clock;
	recording->wait = settings->wait;
	recording->keeps = settings->keep;
	recording->snapshot_wanted = false;
	recording->segment_size = segment_size;
	recording->segment_max = (uint32_t)(ring_size / segment_size);
	recording->backlog =
		min_u64(ring_size / 5, settings->mute_ns ? MUTING_BACKLOG_MAX : BACKLOG_MAX);
	recording->threads = 0;
	return recording;
}

bool recording_close(struct recording *recording)
{
	struct lanes *all = lanes;
	uint64_t deadline = clock_now_ns() + CLOSE_PATIENCE_NS;

	// ORDER(recording_close:A), pairs with lane_enter:A.
	atomic_store(&recording->open, false);
	atomic_fetch_add(&recording->releases, 1);
	futex_wake_all(&recording->releases);

	bool idle;

	// Seeing none once is enough: whoever comes later finds the recording closed.
	while (!(idle = !atomic_load(laneless(all))) && clock_now_ns() < deadline)
		sleep_us(50);
	for (uint32_t i = 0; i < atomic_load(&all->count); i++) {
		bool busy;

		while ((busy = atomic_load(&all->lane[i].busy)) && clock_now_ns() < deadline)
			sleep_us(50);
		idle &= !busy;
		ring_set_limit(&all->lane[i], 0);
	}
	return idle;
}

bool recording_quiesce(void)
{
	uint32_t count = atomic_load(&lanes->count);

	if (!count || (count == 1 && self.lane))
		return true;
	// This sends every running restartable sequence to its way out.
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0) &&
	       !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0);
}

void lanes_forget(void)
{
	// An emulator may take the advice to wipe them, and do nothing.
	if (lanes && lanes->recording.number)
		(void)!mmap(lanes, sizeof(*lanes), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	self_reset();
}

static bool thread_is_gone(uint32_t tid)
{
	return tgkill(getpid(), (pid_t)tid, 0) && errno == ESRCH;
}

// A new thread should not start behind a backlog, where it would lose events or wait.
static bool ring_has_room(const struct recording *recording, uint32_t index)
{
	const struct ring *ring = &recording->mapping->rings[index];

	return index >= atomic_load(&recording->mapping->header->ring_count) ||
	       atomic_load(&ring->write_pos) - atomic_load(&ring->read_pos) <=
		       2 * recording->backlog;
}

/*
 * A lane is free once its thread is gone, not before: a destructor that runs after ours may still
 * record. A thread that first recorded in the last of its destructors never gets to say that it is
 * leaving, so whenever the number of lanes doubles they are all asked.
 */
static struct lane *lane_claim(struct lanes *all)
{
	uint32_t tid = self.task ? LANE_OF_TASK : (uint32_t)gettid(),
		 count = atomic_load(&all->count);
	bool ask_all = count >= 64 && !(count & (count - 1));

	for (uint32_t i = 0; !self.task && i < count; i++) {
		struct lane *lane = &all->lane[i];
		uint32_t owner = atomic_load(&lane->owner), was = owner & ~LANE_LEAVING;

		if (owner && owner != LANE_OF_TASK && (owner != was || ask_all) &&
		    (was == tid || thread_is_gone(was)) && ring_has_room(&all->recording, i) &&
		    atomic_compare_exchange_strong(&lane->owner, &owner, tid)) {
			lane_hand_over(lane);
			return lane;
		}
	}
	do {
		if (count == RING_MAX - 1)
			return NULL;
	} while (!atomic_compare_exchange_weak(&all->count, &count, count + 1));
	// Out of memory, the lane stays without an owner for good.
	if (!mapping_require(all->recording.mapping, &all->recording.mapping->rings[count],
			     sizeof(struct ring)))
		return NULL;
	all->lane[count].task = self.task;
	atomic_store(&all->lane[count].owner, tid);
	return &all->lane[count];
}

static void count_lost(struct lanes *all, unsigned events)
{
	atomic_fetch_add(&all->recording.mapping->header->lost, events);
}

struct lane *lane_enter(unsigned events)
{
	struct lanes *all = atomic_load(&lanes);

	if (all && (!self.lane || self.switching)) {
		// ORDER(lane_enter:A), pairs with recording_close:A.
		atomic_fetch_add(laneless(all), 1);
		if (recording_get() && (self.switching || !(self.lane = lane_claim(all))))
			count_lost(all, events);
		atomic_fetch_sub(laneless(all), 1);
	}
	struct lane *lane = self.lane;

	if (!lane || self.switching)
		return NULL;
	// ORDER(lane_enter:A), pairs with recording_close:A.
	atomic_store(&lane->busy, true);
	if (recording_get()) {
		if (lane->recording == all->recording.number ||
		    ring_begin(lane, &all->recording, (uint32_t)(lane - all->lane)))
			return lane;
		count_lost(all, events);
	}
	lane_exit(lane);
	return NULL;
}

void lane_exit(struct lane *lane)
{
	atomic_store(&lane->busy, false);
}

void lane_hand_over(struct lane *lane)
{
	lane->begun = false;
	ring_set_limit(lane, 0);
}
