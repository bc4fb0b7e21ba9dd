#include "code/jump.h"

#include "code/arch.h"

// A stub may lead to a thunk, and that to another stub.
#define HOPS_MAX 4

// Stands in the tables for untraced code.
static struct function untraced;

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

bool jump_find_target(uintptr_t address, struct function **target)
{
	const struct module *module = module_find_pinned(address);
	struct function *known = module ? hash_find(&module->jump_targets, address) : NULL;

	*target = known == &untraced ? NULL : known;
	if (*target)
		return known->judged && known->module->pinned;
	return known || !module;
}

struct function *jump_get_target(uintptr_t address)
{
	struct module *module = module_find_pinned(address);
	struct function *target = follow_jump(address);

	if (module)
		hash_insert(&module->jump_targets, address, target ? target : &untraced);
	return target;
}
