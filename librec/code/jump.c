#include "code/jump.h"

#include <dlfcn.h>

#include "code/arch.h"
#include "code/definition.h"

// A stub may lead to an adjustor, and that to another stub. Each may be patched, and lead to a
// trampoline first.
#define HOPS_MAX 8

#pragma weak dlerror
#pragma weak dlsym

struct function untraced_code, symbol_lookup, library_loader;

static struct {
	const char *name;
	struct function *kind;
	const void *address;
} readers_of_caller[] = {
	{ "dlsym", &symbol_lookup },
	{ "dlvsym", &symbol_lookup },
	{ "dlopen", &library_loader },
	{ "dlmopen", &library_loader },
};

// By name, since the linker warns every static program that refers to dlopen().
__attribute__((constructor(101))) static void find_readers_of_caller(void)
{
	for (size_t i = 0; dlsym && dlerror && i < ARRAY_SIZE(readers_of_caller); i++)
		if (!(readers_of_caller[i].address =
			      dlsym(RTLD_DEFAULT, readers_of_caller[i].name)))
			dlerror();
}

static struct function *untraced_at(uintptr_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers_of_caller); i++)
		if (address && address == (uintptr_t)readers_of_caller[i].address)
			return readers_of_caller[i].kind;
	return &untraced_code;
}

static uintptr_t follow_stub(struct module *module, uintptr_t slot)
{
	struct text name;
	uintptr_t target = definition_of_slot(module, slot, &name);

	for (size_t i = 0; i < ARRAY_SIZE(readers_of_caller); i++)
		if (text_equal(name, text_of(readers_of_caller[i].name)))
			return (uintptr_t)readers_of_caller[i].address;
	return target;
}

static struct function *follow_jump(uintptr_t address)
{
	for (int hop = 0; hop < HOPS_MAX && untraced_at(address) == &untraced_code; hop++) {
		struct module *module = module_find_pinned(address);

		if (!module)
			break;

		uintptr_t entry = arch_entry_point(module, address), next;
		uintptr_t slot = arch_stub_slot(module, address);
		struct function *function = entry ? function_of_hook(module, entry) : NULL;

		if (function && !function->is_redundant)
			return function;
		if (function)
			next = follow_stub(function->module,
					   function->module->bias + function->address);
		else
			next = entry  ? 0
			       : slot ? follow_stub(module, slot)
				      : arch_adjustor_target(module, address);
		if (!next)
			break;
		address = next;
	}
	return untraced_at(address);
}

void jumps_forget(void)
{
	for (struct module *module = module_list(); module; module = module->next)
		hash_forget_items(&module->jump_targets);
}

struct function *jump_find_target(uintptr_t address)
{
	const struct module *module = module_find_pinned(address);

	if (!module)
		return untraced_at(address);

	struct function *known = hash_find(&module->jump_targets, address - module->start + 1);

	return known && jump_is_traced(known) && !(known->judged && known->module->pinned) ? NULL
											   : known;
}

struct function *jump_get_target(uintptr_t address)
{
	struct module *module = module_find_pinned(address);
	struct function *target = follow_jump(address);

	if (module)
		hash_insert(&module->jump_targets, address - module->start + 1, target);
	return target;
}
