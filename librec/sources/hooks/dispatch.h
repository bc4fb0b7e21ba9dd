// What happens when a cell does not hold a record's word, or the inline commit gives up.
#pragma once

#include "code/cell.h"

// A thread patches the call at hand after this many needless ones, which together cost about as
// much as patching. So hot calls go soon and cold ones stay. A prime, so that no loop keeps step.
#define IDLE_CALLS_PER_PATCH 251
// A tail target ends after this many times that many, since making it again costs more.
#define IDLE_CHECKS_PER_TAIL_TARGET 8

#ifndef __ASSEMBLER__
#include "code/module.h"

// One call of a hook.
struct hook_call {
	_Atomic uint32_t *cell; // NULL if the module is not known yet
	enum cell_part part;
	uintptr_t address; // that leads to the cell
	bool is_exit;
	uintptr_t return_address;     // the hook's
	uintptr_t caller;             // the function's return address
	uintptr_t sp;                 // the record's key
	const uint64_t *registers;    // NULL for the portable hooks
	uintptr_t portable_hook;      // the address of that one
	const struct hook_site *site; // once it is known
};

// Context: any thread, signal handlers included. errno stays.
void hook_dispatch(struct hook_call *hook);

/**
 * hook_from_registers() - Handle one call of __fentry__ or __return__.
 * @registers: the function's, of which the stack pointer hook sites at its return address.
 * Context: the caller has saved the low 128 bits of the vector registers, and no more.
 */
void hook_from_registers(_Atomic uint32_t *cell, const uint64_t *registers, bool is_exit);
#endif
