// Seeded numbers, so that a failure can be run again.
#pragma once

#include "common/base/bytes.h"

static inline uint32_t random_below(uint64_t *state, uint32_t below)
{
	return (uint32_t)(mix_u64(*state += 0x9e3779b97f4a7c15) % below);
}
