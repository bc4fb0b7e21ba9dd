// Basic blocks, in a module built by `rectrace cc --lines`. A block is recorded whenever a call of
// the function that holds it would be.
#include "code/function.h"
#include "common/clock/clock.h"
#include "emit/write.h"
#include "lifecycle/lifecycle.h"
#include "policy/subtree.h"
#include "recording/registry.h"
#include "sources/hooks/abi.h"
#include "thread/guard.h"

// By module and the hook's return address, with BLOCK_KEY.
struct basic_block {
	struct table_item item;
	const struct function *function; // NULL if no block begins here
	uint32_t site;
};
#define BLOCK_KEY (1ull << 62)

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

// Needs the registry's lock.
static const struct basic_block *block_get(uintptr_t address, uintptr_t hook)
{
	struct module *module = module_get(address - 1);

	if (!module)
		return NULL;

	struct basic_block *block = table_find(module, address | BLOCK_KEY);
	// Also when the block is known: this judges the function by the rules now in force.
	const struct function *function = hook_was_called(module, address, hook)
						  ? function_get(module, address - 1, false)
						  : NULL;

	if (block || !(block = table_alloc(sizeof(*block))))
		return block;
	block->function = function;
	block->site = function ? add_site(module, function, address) : 0;
	table_insert(&block->item, module, address | BLOCK_KEY);
	return block;
}

static __attribute__((noinline)) const struct basic_block *block_get_slowly(uintptr_t address,
									    uintptr_t hook)
{
	const struct basic_block *block;
	struct guard guard;

	if (!lifecycle_settle() || !guard_enter(&guard))
		return NULL;

	uint64_t since = clock_now_ns();

	registry_lock();
	block = block_get(address, hook);
	registry_unlock();
	guard_exit(&guard);
	probe_note_wait(since);
	return block;
}

void rec_block_(uintptr_t address, uintptr_t hook)
{
	const struct module *module = module_find(address - 1);
	const struct basic_block *block = module ? table_find(module, address | BLOCK_KEY) : NULL;

	if (unlikely(!block || (block->function && !block->function->judged)))
		block = block_get_slowly(address, hook);
	if (block && block->function && !block->function->silent &&
	    subtree_shows(block->function->verdict))
		probe_record(record_make_mark(MARK_BLOCK, block->site, 0));
}
