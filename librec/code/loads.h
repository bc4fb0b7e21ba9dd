// What --args wants of a hook site: see common/plan/capture.h.
#pragma once

// Assembly includes this file too. In struct loads:
#define LOADS_PLAIN 0
#define LOADS_PLAIN_SIZE 8
// In struct plain_load:
#define PLAIN_MARK 0
#define PLAIN_MASK 8
#define PLAIN_SIGN 16
#define PLAIN_PLACE 24
#define PLAIN_SIZE 32

#ifndef __ASSEMBLER__
#include "code/module.h"
#include "common/plan/capture.h"

// An integer that is the low bits of a register, so that a detour can store it.
struct plain_load {
	uint64_t mark;       // its record
	uint64_t mask, sign; // the bits that it has, and the highest if it is signed
	int64_t place;       // where the detour keeps the register
};

// The arguments of a function, or its results. It never changes, and is never freed.
struct loads {
	const struct plain_load *plain; // NULL unless all are plain
	size_t plain_size;              // in bytes, which their marks take too in a timed ring
	const struct captures *captures;
	const struct load *first;
	size_t count;
};

// The captures of one plan. Those of capture `i` are loads[2 * i] and, for results, the next.
struct module_loads {
	struct captures captures;
	struct loads *loads;
};

// These need the registry's lock.

// Copies @bytes, the PLAN_CAPTURES of a plan. Return: NULL if that fails, or there are none.
struct module_loads *module_loads_create(struct text bytes);

/**
 * loads_find() - What to record at the enter, or the exit, of the function that holds @address.
 * @is_replaced: gets whether trampolines trace that function, in place of its own hooks.
 * Return: NULL if nothing.
 */
const struct loads *loads_find(const struct module *module, uintptr_t address, bool is_exit,
			       bool *is_replaced);
#endif
