// Basic blocks, in a module built by `rectrace cc --lines`. A block is recorded whenever a call of
// the function that holds it would be.
#include "code/arch.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "policy/subtree.h"
#include "recording/registry.h"
#include "sources/hooks/abi.h"

struct basic_block {
	const struct function *function; // NULL if no block begins here
	uint32_t site;
};
// On x86-64, GCC jumps to the hook of a function's last block if that is empty. The return address
// is then in the caller, and says nothing about the block.
static bool hook_was_called(const struct module *module, uintptr_t address, uintptr_t hook)
{
#ifdef __x86_64__
	struct call_switch call;

	return arch_call_before(module, address, &call) && call.target == hook;
#else
	(void)module, (void)address, (void)hook;
	return true;
#endif
}

static uint32_t add_site(struct module *module, const struct function *function, uintptr_t address)
{
	const struct symbol *symbol = symtab_find(&module->symtab, function->address);
	struct site_entry entry = {
		.kind = SITE_BLOCK,
		.module = module_id(module),
		.address = address - module->bias,
	};

	if (symbol)
		entry.name = symtab_name(&module->symtab, symbol);
	return registry_add_site(&entry);
}

struct lookup {
	uintptr_t address, hook;
	struct basic_block *block;
};

static void get_block(void *argument)
{
	struct lookup *lookup = argument;
	uintptr_t address = lookup->address;
	struct module *module = emit_is_active() ? module_get(address - 1) : NULL;

	if (!module)
		return;

	// Also when the block is known: this judges the function by the rules now in force.
	const struct function *function = hook_was_called(module, address, lookup->hook)
						  ? function_get(module, address - 1, false)
						  : NULL;

	lookup->block = hash_find(&module->basic_blocks, address - module->start);
	if (lookup->block || !(lookup->block = code_alloc(sizeof(*lookup->block))))
		return;
	*lookup->block = (struct basic_block){ function,
					       function ? add_site(module, function, address) : 0 };
	hash_insert(&module->basic_blocks, address - module->start, lookup->block);
}

void rec_block_(uintptr_t address, uintptr_t hook)
{
	const struct module *module = module_find(address - 1);
	const struct basic_block *block =
		module ? hash_find(&module->basic_blocks, address - module->start) : NULL;

	if (unlikely(!block || (block->function && !block->function->judged))) {
		struct lookup lookup = { address, hook };

		call_locked(get_block, &lookup);
		block = lookup.block;
	}
	if (block && block->function && !block->function->forced_off &&
	    subtree_shows(block->function->verdict))
		emit_record(record_make_mark(MARK_BLOCK, block->site, 0));
}
