// Times a sample of the probes and hooks that call the library, on the program's own threads. What
// such a call costs depends on the rules, the clock and the kernel, so no rehearsal could tell.
// Context: anywhere. No system call, no vector register.
#pragma once

#include <stdatomic.h>

#include "common/clock/clock.h"

// Of one thread. Relaxed throughout: a signal handler can spoil one sample, and no more.
struct meter {
	uint16_t left;    // calls until the next sample
	uint8_t rounds;   // samples so far, up to a limit. They come ever more rarely
	uint8_t warm : 7; // calls timed so far in the run-up to the next
	bool running : 1;
};

// Estimates for all threads together.
struct metered {
	_Atomic uint64_t calls, ticks;
	_Atomic uint64_t ticks_max; // a longer sample was interrupted. 0 while the meter is off
};

extern struct metered metered;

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

// The call at hand does what is done only once for a site.
static inline void meter_cancel(struct meter *meter)
{
	meter->running = false;
}
