#pragma once

#include <time.h>

#include "common/clock/timescale.h"
#include "common/config/settings.h"

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

// Unfenced: the encoder allows for a read that comes a little early.
static inline uint64_t counter_read(void)
{
	uint64_t ticks = 0;

#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
#elif defined(__riscv)
	__asm__ __volatile__("rdtime %0" : "=r"(ticks));
#endif
	return ticks;
}

static inline uint64_t clock_ticks(enum clock_kind kind)
{
	if (kind > CLOCK_KIND_MONOTONIC)
		return counter_read();
	return kind == CLOCK_KIND_MONOTONIC ? clock_now_ns() : 0;
}

// @reason: gets why "auto" is not the processor's counter, or an empty string.
enum clock_kind clock_choose(enum clock_choice choice, const char **reason);

struct anchor clock_anchor(enum clock_kind kind);
