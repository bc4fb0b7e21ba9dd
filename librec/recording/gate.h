// The gate says whether anything is recorded: see rec_gate_ in <librec/probe.h>.
#pragma once

#include <librec.h>
#include <stdbool.h>

static inline uint64_t gate_load(void)
{
	// Relaxed: a probe that sees an old value takes a slow path, or finds its lane closed.
	return __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED);
}

// Under the registry's lock: open the gate at a new generation, so that every site asks again.
void gate_open(void);
void gate_close(void);
