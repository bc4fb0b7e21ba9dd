#include "code/hook_site.h"

#include "code/jump.h"
#include "code/patch.h"
#include "recording/recording.h"

atomic_bool hooks_awake = true;
// Changed under the registry's lock, so a forked child's copy is whole.
struct function *_Atomic draining_functions;
atomic_bool draining_due;

static struct hash_table hook_sites; // by cell

struct hook_site *hook_site_find(const _Atomic uint32_t *cell)
{
	return hash_find(&hook_sites, (uintptr_t)cell);
}

// Whether each call needs the thread's subtrees.
static bool varies(const struct function *function)
{
	return function->forced_off ? function->verdict.root : function->verdict.varies;
}

static bool has_exits(const struct function *function)
{
	return varies(function) || function->draining || function_is_on(function);
}

static uint32_t usual_cell_value(const struct hook_site *hook_site)
{
	const struct function *function = hook_site->function, *target = hook_site->target;
	uint32_t word = record_word(function->site, RECORD_FUNCTION);

	if (function_is_root(function))
		return CELL_ROOT;
	if (varies(function))
		return verdict_shows(function->verdict) || function->draining ? CELL_ASK
									      : CELL_INSIDE;
	if (!hook_site->is_exit && !function_is_on(function))
		return CELL_OFF;
	if (!has_exits(function))
		return function->is_tail_target ? CELL_TAIL_TARGET : CELL_OFF;
	if (sites_by_caller || hook_site->jumps_anywhere || hook_site->pops_chain)
		return CELL_ASK;
	if (function->draining && function->held_exits)
		return CELL_ASK;
	if (!hook_site->is_exit)
		return word;
	if (!function_is_on(function) && (target || function->is_tail_target))
		return CELL_ASK;
	if (!target)
		return word | RECORD_EXIT | (function->draining ? RECORD_QUIET : 0);
	if (function_is_on(target) && !varies(target))
		return record_word(function->site, RECORD_TAIL);
	return CELL_ASK;
}

// A function that is draining may be the root of a subtree under the old rules.
static uint32_t cell_value(const struct hook_site *hook_site)
{
	uint32_t value = usual_cell_value(hook_site);

	return value == CELL_ASK && hook_site->is_exit && hook_site->function->draining ? CELL_ROOT
											: value;
}

static void fill_cell(const struct hook_site *hook_site)
{
	// ORDER(fill_cell:A), pairs with the hooks' loads: a word's site is in the log by now.
	atomic_store_explicit(hook_site->cell, cell_value(hook_site), memory_order_release);
}

// Hook sites that have not been reached in this recording are left for hook_site_get().
static void refill_cells(const struct function *function, bool exits)
{
	for (const struct hook_site *hook_site = function->hook_sites; hook_site;
	     hook_site = hook_site->next) {
		if (hook_site->is_exit == exits && *hook_site->cell)
			fill_cell(hook_site);
	}
}

void function_begin_tail_target(struct function *function)
{
	if (function->tail_target_ready)
		return;
	function->is_tail_target = true;
	refill_cells(function, true);
	patch_undo(function);
	function->tail_target_ready = true;
}

void function_end_tail_target(struct function *function)
{
	if (!function->is_tail_target)
		return;
	// ORDER(function_end_tail_target:A), pairs with hand_over:A.
	function->tail_target_ready = false;
	function->is_tail_target = function->held_exits;
	refill_cells(function, true);
	function->tail_target_ready = function->is_tail_target;
}

struct hook_site *hook_site_get(uintptr_t address, enum cell_part part, bool is_exit)
{
	bool is_return = part == CELLS_BY_RETURN_ADDRESS;
	struct module *module = module_get(address - is_return);
	struct function *function =
		module ? function_get(module, address - is_return, !is_return) : NULL;

	if (!function)
		return NULL;

	_Atomic uint32_t *cell = module_cell(module, part, address);
	struct hook_site *hook_site = hook_site_find(cell);

	if (hook_site && *cell)
		return hook_site;
	if (!hook_site) {
		hook_site = code_alloc(sizeof(*hook_site));
		if (!hook_site || !hash_reserve(&hook_sites))
			return NULL;
		*hook_site = (struct hook_site){ .next = function->hook_sites,
						 .cell = cell,
						 .function = function,
						 .is_exit = is_exit };
		function->hook_sites = hook_site;
		hash_insert(&hook_sites, (uintptr_t)cell, hook_site);
	}
	hook_site->pops_chain = is_return && !is_exit && arch_pops_chain(module, address);
	if (is_return && is_exit && arch_jump_at(module, address, &hook_site->jump)) {
		hook_site->jumps_anywhere =
			hook_site->jump.through_memory || hook_site->jump.base != NO_REGISTER;
		if (!hook_site->jumps_anywhere)
			hook_site->target = jump_get_target((uintptr_t)hook_site->jump.offset);
	}
	fill_cell(hook_site);
	return hook_site;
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
	for (const struct hook_site *hook_site = function->hook_sites; hook_site;
	     hook_site = hook_site->next) {
		if (!hook_site->is_exit && *hook_site->cell && *hook_site->cell < CELL_OFF)
			*hook_site->cell = CELL_ASK;
	}
}

void function_mute(struct function *function)
{
	prepare_change(function);
	function->muted = function->forced_off = true;
}

void functions_refresh(void)
{
	struct function *function;

	// Exits first, so that none promises an enter that is switched off.
	for (function = function_list(); function; function = function->next)
		refill_cells(function, true);
	for (function = function_list(); function; function = function->next)
		refill_cells(function, false);
}

static void clear_cells(const struct function *function)
{
	for (const struct hook_site *hook_site = function->hook_sites; hook_site;
	     hook_site = hook_site->next)
		*hook_site->cell = 0;
}

static void forget_verdict(struct function *function)
{
	function->judged = false;
	clear_cells(function);
}

void functions_forget(const struct module *module)
{
	for (struct function *function = function_list(); function; function = function->next) {
		if (function->module == module)
			clear_cells(function);
	}
}

void functions_restart(struct function_mode mode)
{
	functions_set_mode(mode);
	draining_functions = NULL;
	draining_due = false;
	for (struct function *function = function_list(); function; function = function->next) {
		forget_verdict(function);
		function->draining = function->muted = false;
		function->tail_target_ready = function->is_tail_target = false;
	}
	patch_undo(NULL);
	hooks_awake = true;
}

void functions_change(struct function_mode mode)
{
	struct recording *recording = recording_get();
	struct function *function;

	if (recording)
		recording->rings.mapping->header->rules_changed = true;
	for (function = function_list(); function; function = function->next) {
		if (function->judged)
			prepare_change(function);
	}
	patch_undo(NULL);
	functions_set_mode(mode);
	for (function = function_list(); function; function = function->next) {
		// A retired module has no symbols to go by, until it is loaded again.
		if (function->judged && function->module->file_read)
			function_judge(function);
		else
			forget_verdict(function);
	}
	functions_refresh();
}
