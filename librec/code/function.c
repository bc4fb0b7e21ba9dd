#include "code/function.h"

#include "code/arch.h"
#include "code/definition.h"
#include "code/detour.h"
#include "common/base/sparse.h"
#include "policy/sample.h"
#include "recording/gate.h"
#include "recording/recording.h"
#include "recording/registry.h"
#include "thread/self.h"

static struct function *functions;
static struct sparse by_site;     // of struct function *_Atomic
static struct hash_table callers; // by caller_key()
static bool all_hidden;
atomic_bool sites_by_caller, jumps_are_bare;

struct function *function_list(void)
{
	return functions;
}

struct function *function_of_site(uint32_t site)
{
	struct function *_Atomic *owner = sparse_find(&by_site, site, sizeof(*owner));

	return owner ? *owner : NULL;
}

void functions_set_mode(struct function_mode mode)
{
	all_hidden = mode.hidden;
	sites_by_caller = mode.callers;
	jumps_are_bare = mode.adaptive;
}

static const struct symbol *origin_at(struct module *module, uintptr_t address)
{
	const struct symbol *symbol = symtab_find(&module->symtab, address - module->bias);

	// The start of a part's function may call it, and that must not count as a second call.
	if (!symbol || (module->asked_in && symtab_part_name(&module->symtab, symbol).size))
		return symbol;
	return symtab_origin(&module->symtab, symbol);
}

static struct text name_of(const struct function *function, const struct symbol *symbol)
{
	const struct module *module = function->module;

	if (function->is_import)
		return elf_file_import(&module->elf, function->address);
	if (!symbol)
		return (struct text){ 0 };

	struct text part = symtab_part_name(&module->symtab, symbol);

	return part.size && module->asked_in ? part : symtab_name(&module->symtab, symbol);
}

static uint32_t add_site(struct function *function, struct module *caller, uintptr_t return_address)
{
	struct module *module = function->module;
	const struct symbol *symbol = symtab_find(&module->symtab, function->address);
	struct site_entry entry = {
		.kind = SITE_FUNCTION,
		.module = module_id(module),
		.address = function->address,
		.name = name_of(function, symbol),
		.imported = function->is_import,
	};

	if (symbol)
		entry.file = symtab_unit(&module->symtab, symbol);
	if (caller) {
		entry.caller_module = module_id(caller);
		entry.caller_address = return_address - caller->bias;
	}

	uint32_t site = registry_add_site(&entry);
	struct function *_Atomic *owner = sparse_get(&by_site, site, sizeof(*owner));

	// Its first site is its own, which the flusher reads once it can find the function.
	if (!function->site)
		function->site = site;
	if (owner && site != SITE_OVERFLOW)
		*owner = function;
	return site;
}

// Has each recording say once that the module lacks what its rules look at.
static void tell_of_lack(struct module *module, enum omission kind)
{
	const struct recording *recording = recording_get();
	uint64_t *told_in = &module->told_in[kind == OMITTED_SYMBOLS];

	if (recording && *told_in != recording->number && recording_omit(kind, 1))
		*told_in = recording->number;
}

bool function_leads_to_hooks(const struct function *function)
{
	struct module *module = function->module;

	return function->is_import && module->pinned &&
	       definition_has_hooks(definition_of_slot(module, module->bias + function->address,
						       &(struct text){ 0 }));
}

static struct subject subject_of(const struct function *function, const struct symbol *symbol)
{
	return (struct subject){ .name = name_of(function, symbol),
				 .module = text_of(function->module->path),
				 .address = function->address,
				 .site = function->site,
				 .is_function = true };
}

void function_judge_triggers(const struct function *function)
{
	struct subject subject =
		subject_of(function, symtab_find(&function->module->symtab, function->address));

	policy_judge_triggers(&subject);
}

void function_judge(struct function *function)
{
	struct module *module = function->module;
	const struct symbol *symbol = symtab_find(&module->symtab, function->address);
	struct subject subject = subject_of(function, symbol);

	if (symbol && policy_uses(RULE_FILE)) {
		subject.file = lines_file(&module->lines, &module->elf, &module->symtab, symbol);
		if (!subject.file.size)
			subject.file = symtab_unit(&module->symtab, symbol);
	}
	if (policy_uses(RULE_FILE) && !function->is_import && (!symbol || module->lines.is_missing))
		tell_of_lack(module, OMITTED_FILE_RULES);
	if (policy_needs_symbols() && !subject.name.size)
		tell_of_lack(module, OMITTED_SYMBOLS);
	function->verdict = policy_judge(&subject);
	function->is_redundant = function_leads_to_hooks(function);
	function->forced_off =
		function->muted || function->is_naked || function->is_redundant || all_hidden;
	function->judged = true;
}

struct function *function_get(struct module *module, uintptr_t address, bool is_start)
{
	module_read_file(module);

	const struct symbol *symbol = origin_at(module, address);
	uintptr_t start = symbol || is_start ? 0 : image_function_start(&module->image, address);

	address = symbol ? symbol->address : (start ? start : address) - module->bias;

	struct function *function = hash_find(&module->functions, address);

	if (!function) {
		function = code_alloc(sizeof(*function));
		if (!function || !hash_reserve(&module->functions))
			return NULL;
		function->module = module;
		function->address = address;
		function->is_import = !module_holds_code(module, module->bias + address);
		add_site(function, NULL, 0);
		function->next = functions;
		function->next_of_module = module->function_list;
		function->is_naked = symbol && !is_start &&
				     arch_is_naked(module, module->bias + address, symbol->size);
		module->function_list = functions = function;
		// Hand-written sites must be looked up again: see sources/manual/site.c.
		if (!atomic_exchange(&functions_have_run, true) && gate_load())
			sample_reopen_gate();
		hash_insert(&module->functions, address, function);
	}
	if (!function->judged)
		function_judge(function);
	return function;
}

struct function *function_of_hook(struct module *module, uintptr_t address)
{
	if (!module->origin)
		return function_get(module, address - 1, false);

	const struct listed_call *call = module_call_before(module, address);

	return call ? function_get(module->origin, module->origin->bias + call->function, true)
		    : NULL;
}

bool function_holds(const struct function *function, uintptr_t address)
{
	const struct symbol *symbol = origin_at(function->module, address);

	return symbol && symbol->address == function->address;
}

static uint64_t caller_key(const struct function *function, uintptr_t address)
{
	return (uint64_t)function->site << 42 ^ address;
}

bool function_find_caller_site(const struct function *function, uintptr_t caller, uint32_t *site)
{
	const struct caller *known = hash_find(&callers, caller_key(function, caller));

	if (known && (known->function != function || known->address != caller))
		known = NULL;
	*site = known ? known->site : function->site;
	if (!known || known->module != module_find_saving(caller) ||
	    (known->module && known->module->bias != known->bias))
		return false;
	// Any other module may be unloaded unseen.
	if (known->module && known->module->pinned)
		caller_cache_add(known);
	return true;
}

uint32_t function_get_site(struct function *function, uintptr_t caller)
{
	struct module *module = module_get(caller);
	struct caller *known;
	uint32_t site;

	if (function_find_site(function, caller, &site) || !(known = code_alloc(sizeof(*known))))
		return site;
	*known = (struct caller){ function, caller, add_site(function, module, caller), module,
				  module ? module->bias : 0 };
	hash_insert(&callers, caller_key(function, caller), known);
	return known->site;
}
