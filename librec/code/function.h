// Traced functions, and what the policy has decided about each.
#pragma once

#include "code/module.h"
#include "common/format/record.h"
#include "policy/policy.h"

// What holds for all functions, whatever the filter says.
struct function_mode {
	bool hidden;  // recording is paused, or its level is above that of functions
	bool callers; // a site is a function together with its return address
	bool adaptive;
	bool sched; // a long gap between two stamps takes the slow path
	enum clock_kind clock;
};

struct function {
	struct function *next, *next_of_module;
	struct module *module;
	uintptr_t address; // of its origin, in the file
	uint32_t site;
	bool is_naked;  // so it has no exit hook, and is never recorded
	bool is_import; // it lies in another module, and `address` is that of its slot in this one

	// Stored under the registry's lock:
	struct verdict verdict;
	bool is_redundant; // an import that has hooks of its own, and is left to those
	atomic_bool judged;
	atomic_bool muted;
	atomic_bool forced_off; // whatever the verdict: it is muted, naked or redundant, or all are
				// hidden
	atomic_bool unstamped;  // its records are bare: see control/adapt.h
	atomic_bool draining;   // see patch/draining.h
	struct hook_site *hook_sites;

	// Of patch/draining.c:
	struct function *next_draining;
	bool watched; // draining since before the flusher's pass began
	atomic_bool seen_open;
};

// The mode's `callers` and `adaptive`. A jump makes no step, so its time is of no use.
extern atomic_bool sites_by_caller, jumps_are_bare;

// These are lock-free, and leave the vector registers alone.

// Whether new calls are recorded, if the thread's subtrees agree.
static inline bool function_is_on(const struct function *function)
{
	return !function->forced_off &&
	       (function->verdict.varies || verdict_shows(function->verdict));
}

// RECORD_BARE or 0, for its enters and exits.
static inline uint32_t function_bareness(const struct function *function)
{
	return function->unstamped ? RECORD_BARE : 0;
}

// Whether its calls may begin a subtree.
static inline bool function_is_root(const struct function *function)
{
	return function->verdict.root || (function->verdict.samples && !function->forced_off);
}

// A bit for each of the triggers in force that names it.
static inline uint32_t function_triggers(const struct function *function)
{
	return policy_triggers_of(function->site, policy_triggers_version());
}

// The function that @site stands for, or NULL.
struct function *function_of_site(uint32_t site);
bool function_find_caller_site(const struct function *function, uintptr_t caller, uint32_t *site);

// The site for calls that return to @caller. Return: false if function_get_site() is needed.
static inline bool function_find_site(const struct function *function, uintptr_t caller,
				      uint32_t *site)
{
	*site = function->site;
	return !sites_by_caller || function_find_caller_site(function, caller, site);
}

// The rest need the registry's lock.

// The function that holds @address, judged. @is_start: it is known to begin there.
struct function *function_get(struct module *module, uintptr_t address, bool is_start);
// Likewise, the one whose own hook of GCC's kind returns to @address.
struct function *function_of_hook(struct module *module, uintptr_t address);
uint32_t function_get_site(struct function *function, uintptr_t caller);
// Whether the code at @address belongs to @function itself, and not to one that it is inlined in.
bool function_holds(const struct function *function, uintptr_t address);
// Asks the policy again.
void function_judge(struct function *function);
// Only the part of that which new triggers outdate.
void function_judge_triggers(const struct function *function);
// Whether it is an import that is traced in its own module, as far as pinned modules tell.
bool function_leads_to_hooks(const struct function *function);
// All that there are, linked by `next`.
struct function *function_list(void);
// Takes hold as each function is judged.
void functions_set_mode(struct function_mode mode);
