#include "control/cost.h"

#include <librec.h>

#include "recording/meter.h"
#include "recording/registry.h"

#define ROUNDS 4
#define EVENTS 128
#define SAMPLE_MAX_NS 50000
// An estimate is logged when it has moved by this part of the last.
#define NOTABLE_PART 8

static struct {
	uint64_t tick_ps, read_ps; // of the counter
	uint64_t inline_ps, inline_bare_ps;
	_Atomic uint64_t more_ps; // that the library adds to the mean event
	bool is_adaptive;
} cost;

// Stores into a ring that nobody reads. Where there is no inline probe, it only reads the clock.
static void rehearse(enum clock_kind clock)
{
	static uint64_t slots[2 * EVENTS], write_pos;
	static struct rec_lane_ lane;
	struct rec_thread_ real = rec_thread_;

	lane = (struct rec_lane_){ .logical_limit = clock == CLOCK_KIND_LOGICAL ? sizeof(slots) : 0,
				   .timed_limit = clock > CLOCK_KIND_MONOTONIC ? sizeof(slots) : 0,
				   .bias = (uintptr_t)slots };
	write_pos = 0;
	rec_thread_.lane = &lane;
	rec_thread_.write_pos = &write_pos;
	for (int i = 0; i < EVENTS; i++) {
		uint64_t record = 1;
		bool done;

		REC_COMMIT_(done, record, "", "");
		slots[0] = done ? record : clock_ticks(clock);
	}
	rec_thread_ = real;
}

static void read_counter(enum clock_kind unused)
{
	(void)unused;
	for (int i = 0; i < EVENTS; i++)
		counter_read();
}

// The least of a few rounds, so that an interrupt does not count.
static uint64_t least_ps(void (*round)(enum clock_kind), enum clock_kind clock)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < ROUNDS; i++) {
		uint64_t start = clock_now_ns();

		round(clock);
		least = min_u64(least, clock_now_ns() - start);
	}
	return least * 1000 / EVENTS;
}

static void calibrate(enum clock_kind clock)
{
	bool meters = counter_is_readable();
	struct anchor first = meters ? clock_anchor(COUNTER) : (struct anchor){ 0 };

	cost.inline_ps = least_ps(rehearse, clock);
	cost.inline_bare_ps = least_ps(rehearse, CLOCK_KIND_LOGICAL);
	cost.tick_ps = 0;
	if (!meters)
		return;
	cost.read_ps = least_ps(read_counter, clock);

	struct anchor last = clock_anchor(COUNTER);

	if (last.ticks > first.ticks)
		cost.tick_ps = 1000 * (last.ns - first.ns) / (last.ticks - first.ticks);
}

uint64_t cost_of_event_ps(void)
{
	return cost.inline_ps + cost.more_ps;
}

uint64_t cost_of_bare_event_ps(void)
{
	return cost.inline_bare_ps + cost.more_ps;
}

static void set_cost(uint64_t more_ps)
{
	cost.more_ps = more_ps;
	registry_add_change(
		&(struct change_entry){ .kind = CHANGE_PROBE_COST, .value = cost_of_event_ps() });
	if (cost.is_adaptive)
		registry_add_change(&(struct change_entry){ .kind = CHANGE_BARE_COST,
							    .value = cost_of_bare_event_ps() });
}

static void forget_values(void)
{
	for (struct metered_key *key = metered_keys; key < metered_keys + METERED_KEYS; key++)
		*key = (struct metered_key){ 0 };
}

// Each is logged again when it has twice the samples. It is never 0, which stands for unknown.
static void update_values(void)
{
	for (struct metered_key *key = metered_keys; key < metered_keys + METERED_KEYS; key++) {
		uint32_t samples = key->samples;

		if (!samples || samples / 2 < key->logged)
			continue;

		uint64_t ps = key->ticks / samples * cost.tick_ps;

		key->logged = samples;
		registry_add_change(&(struct change_entry){ .kind = CHANGE_VALUE_COST,
							    .site = key->site,
							    .value = max_u64(ps, cost.read_ps + 1) -
								     cost.read_ps });
	}
}

void cost_start(enum clock_kind clock, bool adaptive, bool forked)
{
	metered.calls = metered.ticks = metered.ticks_max = 0;
	if (metered.has_keys)
		forget_values();
	cost.is_adaptive = adaptive;
	if (clock == CLOCK_KIND_LOGICAL)
		return;
	if (!forked)
		calibrate(clock);
	if (cost.tick_ps)
		metered.ticks_max = 1000ul * SAMPLE_MAX_NS / cost.tick_ps;
	set_cost(0);
}

void cost_update(const struct rings *rings)
{
	// Most events of an adaptive recording are bare.
	uint64_t usual_ps = cost.is_adaptive ? cost.inline_bare_ps : cost.inline_ps;
	uint64_t calls = metered.calls, events = 0;

	if (metered.has_keys)
		update_values();
	for (size_t i = 0; calls && i < min_u64(rings->mapping->header->ring_count, RING_MAX); i++)
		events += rings_at(rings, i)->write_pos / (cost.is_adaptive ? 8 : 16);
	if (!events)
		return;

	// A sample holds one read of the counter that the other calls do not make.
	u128 sampled = (u128)metered.ticks * cost.tick_ps;
	u128 known = (u128)calls * cost.read_ps + (u128)min_u64(events, calls) * usual_ps;
	uint64_t more_ps = (uint64_t)((sampled > known ? sampled - known : 0) / events);
	uint64_t last = cost.more_ps;

	if (max_u64(more_ps, last) - min_u64(more_ps, last) > (usual_ps + last) / NOTABLE_PART)
		set_cost(more_ps);
}
