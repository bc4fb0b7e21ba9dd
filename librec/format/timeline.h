// From counter ticks to CLOCK_MONOTONIC, with no calibration: the rate comes from anchors, which
// the flusher takes as it goes. The counter is not trusted: it may differ between processors, and
// stop, run on or start again across a suspend.
#pragma once

#include "format/chunk.h"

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
