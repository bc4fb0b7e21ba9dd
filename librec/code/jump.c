#include "code/jump.h"

#include <dlfcn.h>

#include "code/arch.h"

// A stub may lead to an adjustor, and that to another stub.
#define HOPS_MAX 4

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

static bool is_shared_object(const struct module *module)
{
	return !module->image.is_program && module_find(module->start + CELL_SIZE) == module;
}

// Return: where the function called @name begins, or 0. It has GCC's hooks if @has_hooks, and else
// lies in a shared object.
static uintptr_t find_definition(struct text name, bool has_hooks)
{
	uintptr_t found = 0;

	// The list has the newest first. The loader prefers the program, and then the oldest.
	for (struct module *module = module_list(); module && name.size; module = module->next) {
		if (has_hooks ? !module->pinned : !is_shared_object(module))
			continue;
		module_read_file(module);

		const struct symbol *symbol = symtab_find_global(&module->symtab, name);

		if (!symbol ||
		    (has_hooks && !arch_entry_point(module, module->bias + symbol->address)))
			continue;
		found = module->bias + symbol->address;
		if (module->image.is_program)
			break;
	}
	return found;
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

	for (size_t i = 0; i < ARRAY_SIZE(readers_of_caller); i++)
		if (text_equal(name, text_of(readers_of_caller[i].name)))
			return (uintptr_t)readers_of_caller[i].address;

	uintptr_t definition = find_definition(name, true);

	return definition ? definition : target;
}

uintptr_t jump_past_stub(uintptr_t function)
{
	struct module *module = module_get(function);

	if (!module || !module->image.is_program || module->bias)
		return function;
	module_read_file(module);

	uintptr_t definition = find_definition(elf_file_import_at(&module->elf, function), false);

	return definition ? definition : function;
}

static struct function *follow_jump(uintptr_t address)
{
	struct function *function = NULL;

	for (int hop = 0; hop < HOPS_MAX && untraced_at(address) == &untraced_code; hop++) {
		struct module *module = module_find_pinned(address);

		if (!module)
			break;

		uintptr_t entry = arch_entry_point(module, address);
		uintptr_t slot = arch_stub_slot(module, address);
		uintptr_t next = entry  ? 0
				 : slot ? follow_stub(module, slot)
					: arch_adjustor_target(module, address);

		if (entry)
			function = function_get(module, entry - 1, false);
		if (!next)
			break;
		address = next;
	}
	return function ? function : untraced_at(address);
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
