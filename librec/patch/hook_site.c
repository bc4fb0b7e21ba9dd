#include "patch/hook_site.h"

#include "code/definition.h"
#include "code/detour.h"
#include "code/jump.h"
#include "code/loads.h"
#include "patch/fill.h"
#include "patch/patch.h"
#include "patch/switch.h"
#include "recording/recording.h"

atomic_bool hooks_awake;
// Changed under the registry's lock, so a forked child's copy is whole.
struct function *_Atomic draining_functions;
atomic_bool draining_due;

static uintptr_t address_in_module(const struct hook_place *place)
{
	return place->return_address ? place->return_address - 1 : place->function;
}

static _Atomic uint32_t *shadow_cell(const struct module *module, const struct hook_place *place)
{
	if (place->return_address)
		return module_cell(module, CELLS_BY_RETURN_ADDRESS, place->return_address);
	return module_cell(module, place->kind & 1 ? CELLS_EXIT : CELLS_ENTER, place->function);
}

static uint64_t key_of(const struct module *module, const struct hook_place *place)
{
	return (uint64_t)(shadow_cell(module, place) - module->cells) + 1;
}

const struct hook_site *hook_site_find(const struct hook_place *place, uint32_t *word)
{
	const struct module *module =
		place->thunk ? NULL : module_find_saving(address_in_module(place));

	if (!place->thunk && !module)
		return NULL;
	// ORDER(find_site:A), pairs with fill_cell:A.
	*word = atomic_load_explicit(module ? shadow_cell(module, place) : &place->thunk->cell,
				     memory_order_acquire);
	return module ? hash_find(&module->hook_sites, key_of(module, place)) : place->thunk->site;
}

// Hook sites that have not been reached in this recording are left for hook_site_get().
static bool is_filled(const struct hook_site *site)
{
	return site->cell && *site->cell;
}

static void refill_cells(const struct function *function, bool exits)
{
	for (const struct hook_site *site = function->hook_sites; site; site = site->next)
		if (site->is_exit == exits && is_filled(site))
			cell_fill(site);
}

static void read_code(struct hook_site *site, const struct module *module, uintptr_t address)
{
	site->pops_chain = !site->is_exit && arch_pops_chain(module, address);
	site->jumps = site->is_exit && arch_jump_at(module, address, &site->jump);
	site->jumps_anywhere =
		site->jumps && (site->jump.through_memory || site->jump.base != NO_REGISTER);
	if (site->jumps && !site->jumps_anywhere)
		site->target = jump_get_target((uintptr_t)site->jump.offset);
}

static struct function *function_at(struct module *module, const struct hook_place *place)
{
	if (place->kind < HOOK_PORTABLE_ENTER)
		return function_of_hook(module, place->return_address);

	uintptr_t address = definition_past_stub(place->function);
	struct module *owner = module_get(address);

	// A function that was inlined from another module has no hook site of its own here.
	if (!owner || (place->return_address && owner != module))
		return NULL;
	return function_get(owner, address, true);
}

// A function's clones have loads of their own, so these go by the code that holds the site.
static void find_loads(struct hook_site *site, const struct hook_place *place)
{
	const struct module *module = site->module, *origin = site->function->module;
	uintptr_t address = place->return_address - 1;

	if (module->origin)
		address = origin->bias + module_call_before(module, address + 1)->function;
	else if (site->is_portable)
		address = origin->bias + site->function->address;
	site->loads = loads_find(origin, address, site->is_exit, &site->is_replaced);
	site->is_replaced &= !module->origin;
}

static struct hook_site *get_own_site(const struct hook_place *place)
{
	bool is_portable = place->kind >= HOOK_PORTABLE_ENTER;
	struct module *module = module_get(address_in_module(place));
	struct function *function = module ? function_at(module, place) : NULL;
	struct hook_site *site =
		function ? hash_find(&module->hook_sites, key_of(module, place)) : NULL;

	if (!function || (site && site->function != function))
		return NULL;
	if (site && is_filled(site))
		return site;
	if (!site) {
		site = code_alloc(sizeof(*site));
		if (!site || !hash_reserve(&module->hook_sites))
			return NULL;
		*site = (struct hook_site){ .next = function->hook_sites,
					    .function = function,
					    .module = module,
					    .is_exit = place->kind & 1,
					    .is_portable = is_portable };
		function->hook_sites = site;
		hash_insert(&module->hook_sites, key_of(module, place), site);
	}
	site->thunk = place->thunk;
	site->cell = place->thunk ? &place->thunk->cell : shadow_cell(module, place);
	if (!is_portable)
		read_code(site, module, place->return_address);
	find_loads(site, place);
	if (place->thunk) {
		place->thunk->site = site;
		place->thunk->owner = function;
		place->thunk->operand =
			is_portable ? place->function : (uintptr_t)site->jump.offset;
	}
	cell_fill(site);
	return site;
}

struct hook_site *hook_site_get(const struct hook_place *place)
{
	struct hook_site *site = get_own_site(place);

	if (!site && place->thunk && place->function)
		site = get_own_site(
			&(struct hook_place){ place->kind, .function = place->function });
	return site;
}

// Makes it safe to change the function's verdict under running threads: all its exits are stored,
// and every enter asks the library. functions_refresh() is due.
static void prepare_change(struct function *function)
{
	// The flusher's pass that is under way may have been through some rings already.
	function->watched = false;
	draining_due = true;
	if (!function->draining) {
		function->draining = true;
		function->next_draining = draining_functions;
		draining_functions = function;
	}
	refill_cells(function, true);
	for (const struct hook_site *site = function->hook_sites; site; site = site->next)
		if (!site->is_exit && is_filled(site))
			cell_close(site, *site->cell < CELL_OFF ? CELL_ASK : *site->cell);
}

void function_mute(struct function *function)
{
	prepare_change(function);
	function->muted = function->forced_off = true;
}

void function_unmute(struct function *function)
{
	function->muted = false;
	if (!function->judged)
		return;
	cells_expect_unmatched_exits();
	prepare_change(function);
	recording_omit(OMITTED_HOOKS, patch_undo());
	function_judge(function);
}

void function_drain(struct function *function)
{
	if (!function->judged)
		return;
	if (!function->draining)
		recording_omit(OMITTED_HOOKS, patch_undo());
	prepare_change(function);
	functions_refresh();
}

void functions_refresh(void)
{
	struct function *function;

	jump_cache_clear();
	// Exits first, so that none promises an enter that is switched off.
	for (function = function_list(); function; function = function->next)
		refill_cells(function, true);
	for (function = function_list(); function; function = function->next)
		refill_cells(function, false);
}

void functions_check_imports(void)
{
	bool any = false;

	for (struct function *function = function_list(); function; function = function->next) {
		if (!function->judged || function->is_redundant ||
		    !function_leads_to_hooks(function))
			continue;
		prepare_change(function);
		function->forced_off = true;
		any = function->is_redundant = true;
	}
	if (any)
		functions_refresh();
}

static void forget_verdict(struct function *function)
{
	function->judged = false;
	for (const struct hook_site *site = function->hook_sites; site; site = site->next)
		if (site->cell)
			cell_close(site, 0);
}

// If it is loaded again its cells lie elsewhere, and its jumps may lead elsewhere.
static void forget_module(struct module *module)
{
	for (struct function *function = module->function_list; function;
	     function = function->next_of_module) {
		function->judged = false;
		for (struct hook_site *site = function->hook_sites; site; site = site->next)
			site->cell = NULL;
	}
	thunks_release(module);
}

void functions_open(struct module *module)
{
	module_on_retire = forget_module;
	module->pinned = true;
	jump_cache_clear();
	switch_prepare(module, hooks_awake, cells_thunk_form());
	if (hooks_awake && module->is_off)
		recording_omit(OMITTED_HOOKS, module_call_count(module));
}

void functions_close(void)
{
	jump_cache_clear();
	if (sites_by_caller)
		caller_cache_clear();
}

void functions_restart(struct function_mode mode)
{
	module_on_retire = forget_module;
	// By the old mode. A detour with values must find no caller in the cache.
	functions_close();
	cells_set_mode(mode);
	draining_functions = NULL;
	draining_due = false;
	for (struct function *function = function_list(); function; function = function->next) {
		forget_verdict(function);
		function->draining = function->muted = function->unstamped = false;
	}
	hooks_awake = true;
	recording_omit(OMITTED_HOOKS, patch_undo() + switch_all_on(cells_thunk_form()));
}

void functions_change(struct function_mode mode)
{
	struct function *function;

	cells_expect_unmatched_exits();
	for (function = function_list(); function; function = function->next) {
		if (function->judged)
			prepare_change(function);
	}
	recording_omit(OMITTED_HOOKS, patch_undo());
	cells_set_mode(mode);
	for (function = function_list(); function; function = function->next) {
		if (function->judged)
			function_judge(function);
	}
	functions_refresh();
}

void functions_stop(void)
{
	hooks_awake = false;
	switch_all_off();
}
