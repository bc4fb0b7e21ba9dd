// From counter ticks to CLOCK_MONOTONIC, with no calibration: the rate comes from anchors, which
// the flusher takes as it goes. The counter is not trusted: it may differ between processors, and
// stop, run on or start again across a suspend.
#pragma once

#include "common/base/bytes.h"

// A scale is nanoseconds a tick, with this many bits of fraction.
#define SCALE_SHIFT 52
#define SCALE_ONE ((int64_t)1 << SCALE_SHIFT)

static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t scale)
{
	return (uint64_t)((u128)ticks * scale >> SCALE_SHIFT);
}

// A carry is in these parts of a nanosecond, and stays from 0 to CARRY_RANGE. Half-way it is nil.
// With so few, a delta of one byte and its fraction fit 32 bits.
#define CARRY_SHIFT 23
#define CARRY_HALF (1u << (CARRY_SHIFT - 1))
#define CARRY_RANGE ((int64_t)4 << CARRY_SHIFT)
// Fewer ticks than this go by short_scale(). Its error is well under an anchor's in any chunk.
#define FEW_TICKS 4096

static inline uint64_t short_scale(uint64_t scale)
{
	return ((scale >> (SCALE_SHIFT - CARRY_SHIFT - 1)) + 1) / 2;
}

/*
 * Rounds @ticks to nanoseconds. What rounding leaves over is added to @carry, and paid back once
 * that reaches 2 ns, so no time is off by more. Paying it back at once would make equal counts of
 * ticks give unequal deltas, and that noise would be a fifth of a trace.
 */
static inline u128 round_delta(uint64_t ticks, uint64_t scale, int64_t *carry)
{
	u128 exact = likely(ticks < FEW_TICKS) ? (u128)(ticks * short_scale(scale))
					       : (u128)ticks * scale >> (SCALE_SHIFT - CARRY_SHIFT);
	u128 delta = (exact + CARRY_HALF) >> CARRY_SHIFT;

	*carry += (int64_t)(exact - (delta << CARRY_SHIFT));
	if (*carry >= CARRY_RANGE) {
		*carry -= CARRY_RANGE / 2;
		return delta + 2;
	}
	for (int ns = *carry < 0 ? 2 : 0; ns && delta; ns--, delta--)
		*carry += CARRY_RANGE / 4;
	return delta;
}

// The counter and two clocks at one moment.
struct anchor {
	uint64_t ticks, ns, real_offset;
};

struct timescale {
	struct anchor origin, latest; // with no jump between them
	uint64_t scale;               // the best known rate: see ticks_to_ns()
	uint64_t baseline_ns;         // over which it was measured
};

void timescale_init(struct timescale *timescale, struct anchor first);
void timescale_add(struct timescale *timescale, struct anchor anchor);

// The time of @ticks, going by the latest anchor. Any result is possible after a jump.
int64_t timescale_guess(const struct timescale *timescale, uint64_t ticks);

// The scale for a chunk that goes on from (@ticks, @ns): it takes up any drift without a step.
uint64_t timescale_steer(const struct timescale *timescale, uint64_t ticks, uint64_t ns);
