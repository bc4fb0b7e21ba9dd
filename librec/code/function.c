#include "code/function.h"

#include "code/draining.h"
#include "code/patch.h"
#include "common/format/record.h"
#include "recording/recording.h"
#include "recording/registry.h"

// A stub may lead to a thunk, and that to another stub.
#define HOPS_MAX 4

atomic_bool hooks_awake = true;

// Where a jump to an address leads; by module and address in memory, with TARGET_KEY.
struct target {
	struct table_item item;
	struct function *_Atomic function;
};
#define TARGET_KEY (1ull << 63)

// By function and return address.
struct caller {
	struct table_item item;
	const struct module *module;
	uint32_t site;
};

// By the address of `by_caller`, and site.
struct site_owner {
	struct table_item item;
	struct function *function;
};

static struct function *functions;
static struct function_mode current_mode;
static atomic_bool by_caller; // its `callers`, for those without the lock

struct function *function_list(void)
{
	return functions;
}

struct function *function_of_site(uint32_t site)
{
	const struct site_owner *owner = table_find(&by_caller, (uint64_t)site << 5);

	return owner ? owner->function : NULL;
}

static const struct symbol *origin_at(struct module *module, uintptr_t address)
{
	const struct symbol *symbol = symtab_find(&module->symtab, address - module->bias);

	return symbol ? symtab_origin(&module->symtab, symbol) : NULL;
}

static uint32_t add_site(struct function *function, struct module *caller, uintptr_t return_address)
{
	struct module *module = function->module;
	const struct symbol *symbol = symtab_find(&module->symtab, function->address);
	struct site_owner *owner = table_alloc(sizeof(*owner));
	struct site_entry entry = {
		.kind = SITE_FUNCTION,
		.module = module_id(module),
		.address = function->address,
	};

	if (symbol) {
		entry.name = symtab_name(&module->symtab, symbol);
		entry.file = symtab_unit(&module->symtab, symbol);
	}
	if (caller) {
		entry.caller_module = module_id(caller);
		entry.caller_address = return_address - caller->bias;
	}

	uint32_t site = registry_add_site(&entry);

	if (owner && site != SITE_OVERFLOW) {
		owner->function = function;
		table_insert(&owner->item, &by_caller, (uint64_t)site << 5);
	}
	return site;
}

static void judge(struct function *function)
{
	struct module *module = function->module;
	const struct symbol *symbol = symtab_find(&module->symtab, function->address);
	struct subject subject = { .module = text_of(module->path), .is_function = true };

	if (symbol)
		subject.name = symtab_name(&module->symtab, symbol);
	if (symbol && policy_uses(RULE_FILE)) {
		subject.file = lines_file(&module->lines, &module->elf, &module->symtab, symbol);
		if (!subject.file.size)
			subject.file = symtab_unit(&module->symtab, symbol);
	}
	function->verdict = policy_judge(&subject);
	function->silent = function->muted || current_mode.hidden;
	function->judged = true;
}

struct function *function_get(struct module *module, uintptr_t address, bool is_start)
{
	module_read_file(module);

	const struct symbol *symbol = origin_at(module, address);
	uintptr_t start = symbol || is_start ? 0 : image_function_start(&module->image, address);

	address = symbol ? symbol->address : (start ? start : address) - module->bias;

	struct function *function = table_find(module, address);

	if (!function) {
		function = table_alloc(sizeof(*function));
		if (!function)
			return NULL;
		function->module = module;
		function->address = address;
		function->site = add_site(function, NULL, 0);
		function->next = functions;
		functions = function;
		table_insert(&function->item, module, address);
	}
	if (!function->judged)
		judge(function);
	return function;
}

bool function_holds(const struct function *function, uintptr_t address)
{
	const struct symbol *symbol = origin_at(function->module, address);

	return symbol && symbol->address == function->address;
}

// A stub's slot is filled only by the first call through it, so until then go by the name.
static uintptr_t follow_stub(struct module *module, uintptr_t slot)
{
	uintptr_t target = 0;

	table_get(image_bytes(&module->image, slot), 0, &target, sizeof(target));
	if (!image_segment(&module->image, target) || arch_entry_point(module, target))
		return target;
	module_read_file(module);

	struct text name = elf_file_import(&module->elf, slot - module->bias);
	const struct module *found = NULL;

	// The list has the newest first. The loader prefers the program, and then the oldest.
	for (struct module *other = module_list(); other && name.size; other = other->next) {
		if (!other->pinned || (found && found->image.is_program))
			continue;
		module_read_file(other);

		const struct symbol *symbol = symtab_find_global(&other->symtab, name);

		if (symbol && arch_entry_point(other, other->bias + symbol->address)) {
			target = other->bias + symbol->address;
			found = other;
		}
	}
	return target;
}

static struct function *follow_jump(uintptr_t address)
{
	for (int hop = 0; hop < HOPS_MAX; hop++) {
		struct module *module = module_find_pinned(address);

		if (!module)
			break;

		uintptr_t entry = arch_entry_point(module, address);
		uintptr_t slot = arch_stub_slot(module, address);

		if (entry)
			return function_get(module, entry - 1, false);
		address = slot ? follow_stub(module, slot) : arch_thunk_target(module, address);
	}
	return NULL;
}

bool function_find_target(uintptr_t address, struct function **target)
{
	const struct module *module = module_find_pinned(address);
	const struct target *known = module ? table_find(module, address | TARGET_KEY) : NULL;

	*target = known ? known->function : NULL;
	if (*target)
		return (*target)->judged && (*target)->module->pinned;
	return known || !module;
}

struct function *function_get_target(uintptr_t address)
{
	const struct module *module = module_find_pinned(address);
	struct function *function = follow_jump(address);
	struct target *target = table_find(module, address | TARGET_KEY);

	if (target) {
		target->function = function;
	} else if (module && (target = table_alloc(sizeof(*target)))) {
		target->function = function;
		table_insert(&target->item, module, address | TARGET_KEY);
	}
	return function;
}

bool function_find_site(const struct function *function, uintptr_t caller, uint32_t *site)
{
	const struct caller *known = by_caller ? table_find(function, caller) : NULL;

	*site = known ? known->site : function->site;
	return !by_caller || (known && known->module == module_find(caller));
}

uint32_t function_get_site(struct function *function, uintptr_t caller)
{
	struct module *module = module_get(caller);
	struct caller *known;
	uint32_t site;

	if (function_find_site(function, caller, &site) || !(known = table_alloc(sizeof(*known))))
		return site;
	known->module = module;
	known->site = add_site(function, module, caller);
	table_insert(&known->item, function, caller);
	return known->site;
}

// Whether each call needs the thread's subtrees.
static bool varies(const struct function *function)
{
	return function->silent ? function->verdict.root : function->verdict.varies;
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
	if (by_caller || hook_site->jumps_anywhere || hook_site->pops_chain)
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

// Points that have not been reached in this recording are left for hook_site_get().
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
		hook_site = table_alloc(sizeof(*hook_site));
		if (!hook_site)
			return NULL;
		*hook_site = (struct hook_site){ .next = function->hook_sites,
						 .cell = cell,
						 .function = function,
						 .is_exit = is_exit };
		function->hook_sites = hook_site;
		table_insert(&hook_site->item, (const void *)cell, 0);
	}
	hook_site->pops_chain = is_return && !is_exit && arch_pops_chain(module, address);
	if (is_return && is_exit && arch_jump_at(module, address, &hook_site->jump)) {
		hook_site->jumps_anywhere =
			hook_site->jump.through_memory || hook_site->jump.base != NO_REGISTER;
		if (!hook_site->jumps_anywhere)
			hook_site->target = follow_jump((uintptr_t)hook_site->jump.offset);
	}
	fill_cell(hook_site);
	return hook_site;
}

// With its exits on, and no enter stored without asking, a thread may see the function's old
// verdict or its new one. functions_refresh() is due.
static void prepare_change(struct function *function)
{
	draining_begin(function);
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
	function->muted = function->silent = true;
}

void functions_refresh(void)
{
	struct function *function;

	// Exits first, so that none promises an enter that is switched off.
	for (function = functions; function; function = function->next)
		refill_cells(function, true);
	for (function = functions; function; function = function->next)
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
	for (struct function *function = functions; function; function = function->next) {
		if (function->module == module)
			clear_cells(function);
	}
}

static void set_mode(struct function_mode mode)
{
	current_mode = mode;
	by_caller = mode.callers;
}

void functions_restart(struct function_mode mode)
{
	set_mode(mode);
	draining_cancel_all();
	for (struct function *function = functions; function; function = function->next) {
		forget_verdict(function);
		function->muted = function->tail_target_ready = function->is_tail_target = false;
	}
	patch_undo(NULL);
	hooks_awake = true;
}

void functions_change(struct function_mode mode)
{
	struct recording *recording = recording_get();
	struct function *function;

	if (recording)
		recording->mapping->header->rules_changed = true;
	for (function = functions; function; function = function->next) {
		if (function->judged)
			prepare_change(function);
	}
	patch_undo(NULL);
	set_mode(mode);
	for (function = functions; function; function = function->next) {
		// A retired module has no symbols to go by, until it is loaded again.
		if (function->judged && function->module->file_read)
			judge(function);
		else
			forget_verdict(function);
	}
	functions_refresh();
}
