// Times a sample of the probes and hooks that call the library, on the program's own threads. What
// such a call costs depends on the rules, the clock and the kernel, so no rehearsal could tell.
// Context: anywhere. No system call, no vector register.
#pragma once

#include <stdatomic.h>

#include "common/clock/clock.h"

// Of one thread. Relaxed throughout: a signal handler can spoil one sample, and no more.
struct meter {
	uint16_t left;      // calls until the next sample
	uint8_t rounds : 4; // samples so far, up to a limit. They come ever more rarely
	uint8_t warm : 4;   // calls timed so far in the run-up to the next
	bool running : 1;
	uint8_t valued : 7; // enters and exits with values since the last that was timed
};

#define METERED_KEYS 1024

// The samples of reading one value of --args. That takes from nanoseconds to microseconds, so each
// has its own figure.
struct metered_key {
	_Atomic uint32_t site; // 0 if the slot is free
	_Atomic uint32_t samples;
	_Atomic uint64_t ticks;
	uint32_t logged; // `samples` at the last estimate in the trace; under the registry's lock
};

// Estimates for all threads together.
struct metered {
	_Atomic uint64_t calls, ticks;
	_Atomic uint64_t ticks_max; // a longer sample was interrupted. 0 while the meter is off
	atomic_bool has_keys;       // metered_keys has been used
};

extern struct metered metered;
extern struct metered_key metered_keys[METERED_KEYS];

// Return: what meter_end() needs.
uint64_t meter_sample(struct meter *meter);
void meter_add(struct meter *meter, uint64_t start);

static inline uint64_t meter_begin(struct meter *meter)
{
	return likely(meter->left--) ? 0 : meter_sample(meter);
}

static inline void meter_end(struct meter *meter, uint64_t start)
{
	if (unlikely(start))
		meter_add(meter, start);
}

// Whether to time the values of the enter or exit at hand. The period is a prime.
static inline bool meter_wants_values(struct meter *meter)
{
	if (likely(++meter->valued < 31))
		return false;
	meter->valued = 0;
	return metered.ticks_max;
}

// Reading the value of the key @site began at @start.
void meter_add_value(uint32_t site, uint64_t start);

// The call at hand does what is done only once for a site, or what is timed apart.
static inline void meter_cancel(struct meter *meter)
{
	meter->running = false;
}
