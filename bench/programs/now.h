// The clocks of the benchmark programs.
#ifndef BENCH_NOW_H
#define BENCH_NOW_H

#include <stdint.h>
#include <time.h>

__attribute__((always_inline, no_instrument_function)) static inline double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// The bare read of the processor's counter: the floor under any timed event.
static inline uint64_t read_counter(void)
{
	uint64_t ticks;

#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
#elif defined(__riscv)
	__asm__ __volatile__("rdtime %0" : "=r"(ticks));
#else
	ticks = (uint64_t)(now(CLOCK_MONOTONIC) * 1e9);
#endif
	return ticks;
}

#endif
