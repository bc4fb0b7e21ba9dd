// The clock that stamps records.
#pragma once

#include "common/base/now.h"
#include "common/clock/timescale.h"
#include "common/config/settings.h"
#include "common/format/schema.h"

#if defined(__x86_64__)
#define COUNTER CLOCK_KIND_RDTSC
#elif defined(__riscv)
#define COUNTER CLOCK_KIND_RDTIME
#else
#define COUNTER CLOCK_KIND_CNTVCT
#endif

bool counter_is_readable(void);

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

// Whether the program, or a library in front of libc, has a clock_gettime() of its own.
bool clock_is_replaced(void);
struct anchor clock_anchor(enum clock_kind kind);
