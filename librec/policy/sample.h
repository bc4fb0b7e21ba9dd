// REC_SAMPLE: which outermost spans a thread keeps. The inline probe leaves spans out by itself for
// as long as rec_thread_.skips says so; the one that is kept comes here.
// Context: the thread itself and its signal handlers. No system call, no vector register.
#pragma once

#include "thread/self.h"

// Relaxed: it orders nothing.
extern _Atomic uint64_t sample_rate;

// When sampling is switched off, so is the skipping of the spans that it had left out.
static inline bool sample_is_skipping(void)
{
	return rec_thread_.skipping && atomic_load_explicit(&sample_rate, memory_order_relaxed) > 1;
}

// From SAMPLE_OUTSIDE, goes into one of the others.
void sample_choose(void);

// Under the registry's lock: begins a generation of the gate in which threads go on counting.
void sample_reopen_gate(void);
// Under the registry's lock. It takes hold at the next generation of the gate.
void sample_set_rate(uint64_t one_in);
