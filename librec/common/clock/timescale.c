#include "common/clock/timescale.h"

// A rate measured over less than this is replaced by any later one.
#define TRUSTED_BASELINE_NS 1000000
#define LONG_BASELINE_NS 1000000000
// Drift is taken up over at least this long, so that an anchor's jitter cannot bend short spans.
#define HORIZON_NS 1000000

static uint64_t scale_of(uint64_t ticks, uint64_t ns)
{
	u128 scale = ((u128)ns << SCALE_SHIFT) / ticks;

	return scale >> 64 ? UINT64_MAX : max_u64((uint64_t)scale, 1);
}

// Whether @ticks may have taken @ns. NTP bends CLOCK_MONOTONIC by far less than is allowed here.
static bool rate_agrees(const struct timeline *timeline, uint64_t ticks, uint64_t ns)
{
	u128 expected = (u128)ticks * timeline->scale >> SCALE_SHIFT;
	uint64_t tolerance = ns / 64 + 20000;

	return expected <= (u128)ns + tolerance && expected + tolerance >= ns;
}

void timeline_init(struct timeline *timeline, struct anchor first)
{
	*timeline = (struct timeline){ .origin = first, .latest = first, .scale = SCALE_ONE };
}

void timeline_add(struct timeline *timeline, struct anchor anchor)
{
	uint64_t step = anchor.ticks - timeline->latest.ticks;

	if ((int64_t)step < 0 || (timeline->baseline_ns >= TRUSTED_BASELINE_NS &&
				  !rate_agrees(timeline, step, anchor.ns - timeline->latest.ns))) {
		timeline->origin = anchor;
		// Halving lets a rate that has really changed win after a few anchors.
		timeline->baseline_ns = min_u64(timeline->baseline_ns / 2, LONG_BASELINE_NS);
	}
	timeline->latest = anchor;

	uint64_t ticks = anchor.ticks - timeline->origin.ticks;
	uint64_t ns = anchor.ns - timeline->origin.ns;

	if (ticks && ns > timeline->baseline_ns) {
		timeline->scale = scale_of(ticks, ns);
		timeline->baseline_ns = ns;
	}
}

int64_t timeline_guess(const struct timeline *timeline, uint64_t ticks)
{
	i128 ahead = (i128)(int64_t)(ticks - timeline->latest.ticks) * timeline->scale;
	i128 ns = timeline->latest.ns + ahead / (i128)SCALE_ONE;

	return ns < 0 ? -1 : ns > INT64_MAX ? INT64_MAX : (int64_t)ns;
}

uint64_t timeline_steer(const struct timeline *timeline, uint64_t ticks, uint64_t ns)
{
	uint64_t horizon = (uint64_t)(((u128)HORIZON_NS << SCALE_SHIFT) / timeline->scale);
	uint64_t ticks_left = timeline->latest.ticks + horizon - ticks;
	uint64_t ns_left = timeline->latest.ns + ticks_to_ns(horizon, timeline->scale) - ns;

	if ((int64_t)ticks_left <= 0 || (int64_t)ns_left < HORIZON_NS / 2 ||
	    !rate_agrees(timeline, ticks_left, ns_left))
		return timeline->scale;
	return scale_of(ticks_left, ns_left);
}
