// The gate says whether anything is recorded: see rec_gate_ in <librec/probe.h>.
#pragma once

#include <librec.h>
#include <stdbool.h>

static inline uint64_t gate_load(void)
{
	// Relaxed: a probe that sees an old value takes a slow path, or finds its lane closed.
	return __atomic_load_n(&rec_gate_, __ATOMIC_RELAXED);
}

/*
 * gate_settle() - Call first on any slow path that may be a process's first. The gate stands open
 * before the library's constructor has run, and in a forked child, so that the first probe comes
 * here and starts the recording that is due.
 * Context: outside a guard. One load when nothing is due.
 * Return: the gate.
 */
uint64_t gate_settle(void);

// Under the registry's lock: open the gate at a new generation, so that every site asks again.
void gate_open(void);
void gate_close(void);
