#include "flush/watch.h"

#include <sys/prctl.h>

#include "recording/recording.h"
#include "sched/delays.h"
#include "thread/guard.h"
#include "thread/spawn.h"

// A thread that must wake the watcher makes a system call, so that stays awake for a while.
#define IDLE_LOOKS 20
// One look in so many comes this soon after the last. That finds some of the shorter stalls, which
// is enough to learn where they repeat.
#define QUICK_LOOK_EVERY 4
#define QUICK_LOOK_NS 50000
// A busy thread is asked for a sample by making its last stamp look this old. Closing its ring
// would look like a stall.
#define LONG_AGO_TICKS (1u << 31)
#define LONG_NS 3600000000000

// @before: the clock before the last look at all rings. @asks: for a sample, if it is busy.
static void look_at(struct rings *rings, uint32_t index, uint64_t before, bool asks)
{
	struct ring *ring = rings_at(rings, index);
	uint64_t pos = atomic_load(&ring->write_pos);

	if (pos == atomic_load(&ring->seen_pos)) {
		// In this order, since the writer opens its ring and then sets the bit.
		atomic_fetch_and(&rings->moving[index / 64], ~(1ull << index % 64));
		recording_interrupt_ring(index);
		return;
	}

	uint64_t now = clock_ticks(rings->clock);

	// ORDER(watch_note:A), pairs with watch_read:A.
	atomic_store(&ring->seen_pos, 0);
	atomic_store(&ring->seen_to, now);
	atomic_store(&ring->seen_within, (uint32_t)min_u64(now - before, UINT32_MAX));
	atomic_store(&ring->seen_pos, pos);
	if (asks)
		ring_set_stamp(ring, now - LONG_AGO_TICKS);
}

static uint32_t count_rings(const struct rings *rings)
{
	return (uint32_t)min_u64(atomic_load(&rings->mapping->header->ring_count), RING_MAX);
}

// Return: whether any ring was open.
static bool look(struct rings *rings, uint64_t before, bool asks)
{
	uint32_t count = count_rings(rings);
	bool any = false;

	for (uint32_t first = 0; first < count; first += 64) {
		for (uint64_t bits = atomic_load(&rings->moving[first / 64]); bits;
		     bits &= bits - 1) {
			look_at(rings, first + (uint32_t)__builtin_ctzll(bits), before, asks);
			any = true;
		}
	}
	if (rings->gap_ticks)
		delays_look(count);
	return any;
}

static void *run_watcher(void *argument)
{
	struct watch *watch = argument;
	struct rings *rings = watch->rings;
	uint64_t before = 0;

	guard_forever();
	prctl(PR_SET_NAME, "librec");
	for (unsigned idle = 0, looks = 1;; looks++) {
		bool sleeps = idle >= IDLE_LOOKS;
		bool hurries = rings->is_adaptive && !(looks % QUICK_LOOK_EVERY);
		uint64_t pause_ns = hurries ? QUICK_LOOK_NS : WATCH_PERIOD_NS;

		// ORDER(watch_sleep:A), pairs with watch_open:A.
		atomic_store(&rings->watch_state, sleeps ? WATCH_ASLEEP : WATCH_AWAKE);
		if (watch->stopping)
			break;

		uint64_t now = clock_ticks(rings->clock);

		idle = look(rings, before, rings->gap_ticks && !hurries) ? 0 : idle + 1;
		before = now;
		if (!sleeps || idle)
			futex_wait(&rings->watch_state, sleeps ? WATCH_ASLEEP : WATCH_AWAKE,
				   sleeps ? LONG_NS : pause_ns);
	}
	guard_before_return();
	return NULL;
}

bool watch_start(struct watch *watch, struct rings *rings, bool has_own_table)
{
	if (rings->gap_ticks)
		delays_start(has_own_table);
	watch->rings = rings;
	if (spawn(&watch->thread, run_watcher, watch))
		watch->rings = NULL;
	return watch->rings;
}

void watch_stop(struct watch *watch)
{
	if (!watch->rings)
		return;
	watch->stopping = true;
	atomic_store(&watch->rings->watch_state, WATCH_WOKEN);
	futex_wake_all(&watch->rings->watch_state);
	pthread_join(watch->thread, NULL);
	if (watch->rings->gap_ticks)
		delays_stop(count_rings(watch->rings));
}
