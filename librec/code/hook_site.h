// Each place where the compiler calls a hook is a *hook site*. This keeps every hook site's cell
// (code/cell.h) in step with its function, while threads run through them.
//
// Ordering, sequentially consistent on both sides:
//	hand_over:A  function_end_tail_target:A   the thread sees `tail_target_ready` false, or the
//	                                          tail target is seen to hold its exit
#pragma once

#include "code/arch.h"
#include "code/function.h"

struct hook_site {
	struct hook_site *next; // of the same function
	_Atomic uint32_t *cell;
	struct function *function;
	bool is_exit;
	bool pops_chain; // an enter whose stack pointer is one word too low

	// An exit that goes on to another function has one of these two:
	bool jumps_anywhere;
	struct function *target;
	struct jump jump;
};

// False once a hook has found that none is needed, until functions_restart().
extern atomic_bool hooks_awake;
// For code/draining.c: the list of functions that are, and whether one has just joined it.
extern struct function *_Atomic draining_functions;
extern atomic_bool draining_due;

// Lock-free, and touches no vector register.
struct hook_site *hook_site_find(const _Atomic uint32_t *cell);

// The rest need the registry's lock.

// Makes the hook site for @address in @part of the shadow, and fills its cell. Return: it, or NULL.
struct hook_site *hook_site_get(uintptr_t address, enum cell_part part, bool is_exit);

void function_begin_tail_target(struct function *function);
// Does nothing while it holds an exit.
void function_end_tail_target(struct function *function);
// Records no more calls of @function, once the cells are refreshed.
void function_mute(struct function *function);

// Brings the cells up to date with functions that have been muted, or have been drained.
void functions_refresh(void);
// Has every hook site of @module looked at afresh when it is next reached.
void functions_forget(const struct module *module);
// A new recording begins.
void functions_restart(struct function_mode mode);
// The filter or the mode has changed, while threads may be inside any function.
void functions_change(struct function_mode mode);
