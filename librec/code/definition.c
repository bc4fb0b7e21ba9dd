#include "code/definition.h"

#include "code/arch.h"

// Clang calls its hook somewhere after the prologue.
static bool has_portable_hook(struct module *module, uintptr_t address)
{
	if (!module->hooks[HOOK_PORTABLE_ENTER])
		return false;
	module_read_file(module);

	const struct symbol *symbol = symtab_find(&module->symtab, address - module->bias);

	for (size_t i = 0; symbol && i < module_call_count(module); i++) {
		const struct listed_call *call = module_call(module, i);

		if (call->hook == HOOK_PORTABLE_ENTER &&
		    module->start + call->offset - address < symbol->size)
			return true;
	}
	return false;
}

static bool has_entry_hook(const struct module *module, uintptr_t address)
{
	if (arch_entry_point(module, address))
		return true;

	uintptr_t target = arch_adjustor_target(module, address);
	const struct module *trampolines = module_find_pinned(target);
	const struct listed_call *call =
		trampolines && trampolines->origin == module
			? module_call_before(trampolines, arch_entry_point(trampolines, target))
			: NULL;

	return call && module->bias + call->function == address;
}

bool definition_has_hooks(uintptr_t address)
{
	struct module *module = module_find_pinned(address);

	return module && (has_entry_hook(module, address) || has_portable_hook(module, address));
}

static bool is_pinned(const struct module *module)
{
	return module->pinned && !module->origin;
}

static bool is_shared_object(const struct module *module)
{
	return !module->image.is_program && !module->origin &&
	       module_find(module->start + CELL_SIZE) == module;
}

// Return: where the function called @name begins, in a module that is @eligible; or 0.
static uintptr_t find_by_name(struct text name, bool (*eligible)(const struct module *))
{
	uintptr_t found = 0;

	// The list has the newest first. The loader prefers the program, and then the oldest.
	for (struct module *module = module_list(); module && name.size; module = module->next) {
		if (!eligible(module))
			continue;
		module_read_file(module);

		const struct symbol *symbol = symtab_find_global(&module->symtab, name);

		if (!symbol || elf_file_import_at(&module->elf, symbol->address).size)
			continue;
		found = module->bias + symbol->address;
		if (module->image.is_program)
			break;
	}
	return found;
}

// A slot is filled only by the first call through it, so until then go by the name.
uintptr_t definition_of_slot(struct module *module, uintptr_t slot, struct text *name)
{
	uintptr_t target = 0;

	*name = (struct text){ 0 };
	table_get(image_bytes(&module->image, slot), 0, &target, sizeof(target));
	if (!image_segment(&module->image, target) || definition_has_hooks(target))
		return target;
	module_read_file(module);
	*name = elf_file_import(&module->elf, slot - module->bias);

	uintptr_t definition = find_by_name(*name, is_pinned);

	return definition_has_hooks(definition) ? definition : target;
}

uintptr_t definition_past_stub(uintptr_t function)
{
	struct module *module = module_get(function);

	if (!module || !module->image.is_program || module->bias)
		return function;
	module_read_file(module);

	uintptr_t definition =
		find_by_name(elf_file_import_at(&module->elf, function), is_shared_object);

	return definition ? definition : function;
}
