// Traced functions and their hook sites, and what each hook_site's cell should hold.
//
// A function is *hidden* if the filter or muting leaves it out. A recorded function that jumps to a
// hidden one ends only when that one does, which makes the hidden one a *tail_target*: its exits
// stay, until they have gone unused for long.
//
// Ordering, sequentially consistent on both sides:
//	hand_over:A  function_end_tail_target:A   either the thread sees `tail_target_ready` false,
//or the tail_target
// is 	                                    seen to hold its exit
#pragma once

#include "code/arch.h"
#include "code/table.h"
#include "policy/policy.h"

// What holds for all functions, whatever the filter says.
struct function_mode {
	bool hidden; // recording is paused, or its level is above that of functions

	bool callers; // a site is a function together with its return address
};

struct function {
	struct table_item item; // by module and address
	struct function *next;
	struct module *module;
	uintptr_t address; // of its origin, in the file
	uint32_t site;
	// Stored under the registry's lock:
	struct verdict verdict;
	atomic_bool judged;
	atomic_bool muted;
	atomic_bool silent;   // muted, or all are hidden
	atomic_bool draining; // see code/draining.h
	bool is_tail_target;
	atomic_bool tail_target_ready; // and its cells and code say so
	struct hook_site *hook_sites;
	// Stored by any thread:
	_Atomic uint32_t held_exits;  // deferred to this function
	_Atomic uint32_t idle_checks; // since the last of them
	// Of code/draining.c:
	struct function *next_draining;
	bool watched; // draining since before the flusher's pass began
	atomic_bool seen_open;
};

struct hook_site {
	struct table_item item; // by cell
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

// These are lock-free, and leave the upper halves of the vector registers alone.

static inline struct hook_site *hook_site_find(const _Atomic uint32_t *cell)
{
	return table_find((const void *)cell, 0);
}

// Whether new calls are recorded, if the thread's subtrees agree.
static inline bool function_is_on(const struct function *function)
{
	return !function->silent && (function->verdict.varies || verdict_shows(function->verdict));
}

// Whether its calls may begin a subtree.
static inline bool function_is_root(const struct function *function)
{
	return function->verdict.root || (function->verdict.samples && !function->silent);
}

// These two return false if the answer has yet to be worked out, by the ones below.
bool function_find_target(uintptr_t address, struct function **target);
bool function_find_site(const struct function *function, uintptr_t caller, uint32_t *site);

// The rest need the registry's lock.

// The function that holds @address, judged. @is_start: it is known to begin there.
struct function *function_get(struct module *module, uintptr_t address, bool is_start);
// Makes the hook site for @address in @part of the shadow, and fills its cell. Return: it, or NULL.
struct hook_site *hook_site_get(uintptr_t address, enum cell_part part, bool is_exit);
// The traced function that a jump to @address enters, or NULL.
struct function *function_get_target(uintptr_t address);
// The site for calls that return to @caller.
uint32_t function_get_site(struct function *function, uintptr_t caller);

// Whether the code at @address belongs to @function itself, and not to one that it is inlined in.
bool function_holds(const struct function *function, uintptr_t address);
// The function that @site stands for, or NULL. Lock-free.
struct function *function_of_site(uint32_t site);
// All that there are, linked by `next`.
struct function *function_list(void);

void function_begin_tail_target(struct function *function);
// Does nothing while it holds an exit.
void function_end_tail_target(struct function *function);
// Records no more calls of @function, once the cells are refreshed.
void function_mute(struct function *function);
// Brings the cells up to date with functions that have been muted, or have ceased to be draining.
void functions_refresh(void);
// Has every hook site of @module looked at afresh when it is next reached.
void functions_forget(const struct module *module);
// A new recording begins.
void functions_restart(struct function_mode mode);
// The filter or the mode has changed, while threads may be inside any function.
void functions_change(struct function_mode mode);
