// From counter ticks to CLOCK_MONOTONIC, with no calibration: the rate comes from anchors, which
// the flusher takes as it goes. The counter is not trusted: it may differ between processors, and
// stop, run on or start again across a suspend.
#pragma once

#include "format/chunk.h"

// A scale is nanoseconds a tick, with this many bits of fraction.
#define SCALE_SHIFT 52
#define SCALE_ONE ((int64_t)1 << SCALE_SHIFT)
#define CARRY_MAX (2 * SCALE_ONE)

static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t scale)
{
	return (uint64_t)((u128)ticks * scale >> SCALE_SHIFT);
}

/*
 * Rounds a scaled delta to nanoseconds. What rounding leaves over is added to @carry, and paid back
 * once that reaches 2 ns, so no time is off by more. Paying it back at once would make equal counts
 * of ticks give unequal deltas, and that noise would be a fifth of a trace.
 */
static inline u128 round_delta(u128 exact, int64_t *carry)
{
	u128 delta = (exact + SCALE_ONE / 2) >> SCALE_SHIFT;

	*carry += (int64_t)(uint64_t)(exact - (delta << SCALE_SHIFT));
	if (*carry >= CARRY_MAX) {
		*carry -= CARRY_MAX;
		return delta + CARRY_MAX / SCALE_ONE;
	}
	for (int ns = *carry < -CARRY_MAX ? CARRY_MAX / SCALE_ONE : 0; ns && delta; ns--, delta--)
		*carry += SCALE_ONE;
	return delta;
}

// The counter and two clocks at one moment.
struct anchor {
	uint64_t ticks, ns, real_offset;
};

struct timeline {
	struct anchor origin, latest; // with no jump between them
	uint64_t scale;               // the best known rate: see ticks_to_ns()
	uint64_t baseline_ns;         // over which it was measured
};

void timeline_init(struct timeline *timeline, struct anchor first);
void timeline_add(struct timeline *timeline, struct anchor anchor);

// The time of @ticks, going by the latest anchor. Any result is possible after a jump.
int64_t timeline_guess(const struct timeline *timeline, uint64_t ticks);

// The scale for a chunk that goes on from (@ticks, @ns): it takes up any drift without a step.
uint64_t timeline_steer(const struct timeline *timeline, uint64_t ticks, uint64_t ns);
