#include "patch/fill.h"

#include <sys/rseq.h>

#include "code/detour.h"
#include "code/jump.h"
#include "code/loads.h"
#include "recording/recording.h"
#include "thread/self.h"

#ifdef __x86_64__
#define HOOKS_STORE true // by themselves, given a restartable sequence and the counter
#else
#define HOOKS_STORE false
#endif

// What can be stored at a hook site without the library.
struct shortcut {
	uint32_t word;
	enum route route;
	uint64_t needs; // the bits of a detour, if a thunk cannot do it
};

static struct function_mode mode;

static uint64_t detour_of(struct shortcut shortcut, bool is_unstamped)
{
	bool is_bare = mode.adaptive && (is_unstamped || record_is_jump(shortcut.word));
	bool stamps = mode.clock != CLOCK_KIND_LOGICAL && !is_bare;

	if (!shortcut.route || (stamps && mode.clock == CLOCK_KIND_MONOTONIC))
		return 0;
	return shortcut.word | (is_bare ? RECORD_BARE : 0) | shortcut.route * sizeof(void *) << 32 |
	       shortcut.needs | (uint64_t)is_unstamped << DETOUR_UNSTAMPED |
	       (uint64_t)stamps << DETOUR_STAMPS |
	       (uint64_t)(stamps && mode.sched) << DETOUR_CHECKS;
}

void cells_set_mode(struct function_mode new)
{
	struct shortcut returns = { RECORD_RETURN, ROUTE_PLAIN };

	functions_set_mode(mode = new);
	return_detours[RETURN_BARE] = detour_of(returns, true);
	return_detours[RETURN_STAMPED] = detour_of(returns, false);
}

static enum thunk_form stamping_form(void)
{
	return mode.sched ? THUNK_CHECKED : THUNK_STAMPED;
}

enum thunk_form cells_thunk_form(void)
{
	return mode.clock == CLOCK_KIND_LOGICAL || mode.adaptive ? THUNK_BARE : stamping_form();
}

void cells_expect_unmatched_exits(void)
{
	struct recording *recording = recording_get();

	if (recording)
		recording->rings.mapping->header->rules_changed = true;
}

// Whether each call needs the thread's subtrees.
static bool varies(const struct function *function)
{
	return function->forced_off ? function->verdict.root : function->verdict.varies;
}

// The route on which @function is recorded with no question asked.
static enum route route_of(const struct function *function)
{
	if (function_is_root(function) || !function_is_on(function))
		return ROUTE_CLOSED;
	if (!varies(function))
		return ROUTE_PLAIN;
	return function->verdict.follows && !function->draining ? ROUTE_INSIDE : ROUTE_CLOSED;
}

// Of the register that @jump goes by.
static int32_t place_of_base(const struct jump *jump)
{
	return jump->index == NO_REGISTER ? place_of_register(jump->base) : 0;
}

// This is what call_exit() would do.
static struct shortcut shortcut_of_jump(const struct hook_site *site, enum route route)
{
	const struct function *function = site->function, *target = site->target;
	uint32_t tail = record_word(function->site, RECORD_TAIL);

	if (site->jumps_anywhere)
		return (struct shortcut){ tail, place_of_base(&site->jump) ? route : ROUTE_CLOSED,
					  BIT(DETOUR_INDIRECT) | (uint64_t)site->jump.through_memory
									 << DETOUR_MEMORY };
	if (target == &untraced_code ||
	    (jump_is_traced(target) &&
	     (!function_is_on(target) || function_bareness(target) > function_bareness(function))))
		return (struct shortcut){ record_word(function->site, RECORD_AWAY), route,
					  BIT(DETOUR_AWAY) };
	if (!route || !jump_is_traced(target) || !route_of(target))
		return (struct shortcut){ 0 };
	return (struct shortcut){ tail, (enum route)max_u64(route, route_of(target)) };
}

static struct shortcut shortcut_with_values(const struct hook_site *site, struct shortcut shortcut)
{
	uint64_t size = slots_size(2 * sizeof(uint64_t), mode.clock == CLOCK_KIND_LOGICAL ? 8 : 16);

	if (!site->loads->plain || site->jumps || site->is_portable || site->function->draining ||
	    sites_by_caller)
		return (struct shortcut){ 0 };
	shortcut.needs = BIT(DETOUR_VALUES) | BIT(DETOUR_BY_CALLER) | size << DETOUR_MARK_SIZE;
	return shortcut;
}

static struct shortcut shortcut_of(const struct hook_site *site)
{
	const struct function *function = site->function;
	struct shortcut shortcut = {
		record_word(function->site, RECORD_FUNCTION | (site->is_exit ? RECORD_EXIT : 0)),
		site->pops_chain ? ROUTE_CLOSED : route_of(function),
	};

	if (site->jumps) {
		shortcut = shortcut_of_jump(site, shortcut.route);
	} else if (site->is_exit && function->draining && !function_is_root(function) &&
		   !varies(function)) {
		shortcut.word |= RECORD_QUIET;
		shortcut.route = ROUTE_PLAIN;
	}
	if (site->loads)
		shortcut = shortcut_with_values(site, shortcut);
	shortcut.needs |= (uint64_t)sites_by_caller << DETOUR_BY_CALLER;
	return shortcut;
}

static uint32_t cell_value(const struct hook_site *site, struct shortcut shortcut)
{
	const struct function *function = site->function;
	bool drains = site->is_exit && function->draining;

	if (shortcut.route == ROUTE_PLAIN && !shortcut.needs)
		return shortcut.word;
	// A function that is draining may be the root of a subtree under the old rules.
	if (function_is_root(function) || drains)
		return CELL_ROOT;
	if (varies(function))
		return verdict_shows(function->verdict) || function->draining ? CELL_ASK
									      : CELL_INSIDE;
	return function_is_on(function) ? CELL_ASK : CELL_OFF;
}

// ORDER(fill_cell:A), pairs with find_site:A and the hooks' loads. The hook site is whole, and a
// word's site is in the log.
static void set_cell(const struct hook_site *site, uint32_t value, struct shortcut shortcut)
{
	struct thunk_data *thunk = site->thunk;

	if (thunk) {
		uint64_t detour = detour_of(shortcut, site->function->unstamped);
		enum thunk_form form = detour & BIT(DETOUR_STAMPS) ? stamping_form() : THUNK_BARE;
		bool stores = detour && !shortcut.needs && site->module->thunks->form == form;

		if (site->jumps_anywhere && !thunk->jump_base)
			thunk->jump_base = place_of_base(&site->jump);
		// Relaxed: the store of the detour publishes it.
		if (detour & BIT(DETOUR_VALUES))
			atomic_store_explicit(&thunk->loads, site->loads, memory_order_relaxed);
		if (stores)
			atomic_store_explicit(&thunk->word, (uint32_t)detour, memory_order_release);
		atomic_store_explicit(&thunk->route, stores ? (uint8_t)(detour >> 32) : 0,
				      memory_order_release);
		atomic_store_explicit(&thunk->detour, stores || !__rseq_size ? 0 : detour,
				      memory_order_release);
	}
	atomic_store_explicit(site->cell, value, memory_order_release);
}

void cell_fill(const struct hook_site *site)
{
	struct shortcut shortcut = shortcut_of(site);

	if (site->is_replaced) {
		cell_close(site, CELL_OFF);
		return;
	}
	// Its function may have been entered before the hand-written span that shows it.
	if (shortcut.route == ROUTE_INSIDE)
		cells_expect_unmatched_exits();
	set_cell(site, cell_value(site, shortcut), shortcut);
}

void cell_close(const struct hook_site *site, uint32_t value)
{
	set_cell(site, value, (struct shortcut){ 0 });
}

const struct hook_site *function_reached_site(const struct function *function)
{
	const struct hook_site *site = function->hook_sites;

	while (site && !(site->cell && *site->cell))
		site = site->next;
	return site;
}

const struct thunk_area *function_thunks(const struct function *function)
{
	const struct hook_site *site = function_reached_site(function);

	return (site && site->module->origin ? site->module : function->module)->thunks;
}

bool function_has_bare_form(const struct function *function)
{
	const struct thunk_area *thunks = function_thunks(function);

	return !(HOOKS_STORE && __rseq_size && mode.clock != CLOCK_KIND_MONOTONIC) ||
	       (thunks && thunks->form == THUNK_BARE);
}

void cells_note_jump(uintptr_t address, const struct function *target, uint64_t epoch)
{
	enum route route = jump_is_traced(target) ? route_of(target) : ROUTE_CLOSED;

	if (target == &untraced_code || (jump_is_traced(target) && !function_is_on(target)))
		jump_cache_add(address, BIT(JUMP_AWAY), epoch);
	else if (route)
		jump_cache_add(address,
			       (uint64_t)target->unstamped << JUMP_UNSTAMPED |
				       (uint64_t)(route == ROUTE_INSIDE) << JUMP_INSIDE,
			       epoch);
}
