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
static bool rate_agrees(const struct timescale *timescale, uint64_t ticks, uint64_t ns)
{
	u128 expected = (u128)ticks * timescale->scale >> SCALE_SHIFT;
	uint64_t tolerance = ns / 64 + 20000;

	return expected <= (u128)ns + tolerance && expected + tolerance >= ns;
}

void timescale_init(struct timescale *timescale, struct anchor first)
{
	*timescale = (struct timescale){ .origin = first, .latest = first, .scale = SCALE_ONE };
}

void timescale_add(struct timescale *timescale, struct anchor anchor)
{
	uint64_t step = anchor.ticks - timescale->latest.ticks;

	if ((int64_t)step < 0 ||
	    (timescale->baseline_ns >= TRUSTED_BASELINE_NS &&
	     !rate_agrees(timescale, step, anchor.ns - timescale->latest.ns))) {
		timescale->origin = anchor;
		// Halving lets a rate that has really changed win after a few anchors.
		timescale->baseline_ns = min_u64(timescale->baseline_ns / 2, LONG_BASELINE_NS);
	}
	timescale->latest = anchor;

	uint64_t ticks = anchor.ticks - timescale->origin.ticks;
	uint64_t ns = anchor.ns - timescale->origin.ns;

	if (ticks && ns > timescale->baseline_ns) {
		timescale->scale = scale_of(ticks, ns);
		timescale->baseline_ns = ns;
	}
}

int64_t timescale_guess(const struct timescale *timescale, uint64_t ticks)
{
	i128 ahead = (i128)(int64_t)(ticks - timescale->latest.ticks) * timescale->scale;
	i128 ns = timescale->latest.ns + ahead / (i128)SCALE_ONE;

	return ns < 0 ? -1 : ns > INT64_MAX ? INT64_MAX : (int64_t)ns;
}

uint64_t timescale_steer(const struct timescale *timescale, uint64_t ticks, uint64_t ns)
{
	uint64_t horizon = (uint64_t)(((u128)HORIZON_NS << SCALE_SHIFT) / timescale->scale);
	uint64_t ticks_left = timescale->latest.ticks + horizon - ticks;
	uint64_t ns_left = timescale->latest.ns + ticks_to_ns(horizon, timescale->scale) - ns;

	if ((int64_t)ticks_left <= 0 || (int64_t)ns_left < HORIZON_NS / 2 ||
	    !rate_agrees(timescale, ticks_left, ns_left))
		return timescale->scale;
	return scale_of(ticks_left, ns_left);
}
