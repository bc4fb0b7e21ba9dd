// Processors that have only the portable hooks. Those are ordinary calls, and are never patched.
#include "code/arch.h"
#include "code/return_stub.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): there is no machine code to look at here
#define NONE(...)         \
	__VA_ARGS__       \
	{                 \
		return 0; \
	}

NONE(bool arch_call_before(const struct module *module, uintptr_t address,
			   struct call_switch *call))
NONE(bool arch_jump_at(const struct module *module, uintptr_t address, struct jump *jump))
NONE(uintptr_t arch_entry_point(const struct module *module, uintptr_t address))
NONE(bool arch_pops_chain(const struct module *module, uintptr_t address))
NONE(uintptr_t arch_stub_slot(const struct module *module, uintptr_t address))
NONE(uintptr_t arch_adjustor_target(const struct module *module, uintptr_t address))
NONE(bool arch_is_naked(const struct module *module, uintptr_t address, size_t size))
NONE(uint8_t *arch_naked_prologue(const struct module *module, const struct listed_call *call))
NONE(bool return_stub_install(uintptr_t *slot, unsigned kind))
NONE(bool return_has_shadow_stack(void))

void arch_list_calls(struct module *module)
{
}

const void *const *return_reports;

void return_stubs_forget(const struct rec_return_stubs_ *stubs)
{
}

uintptr_t return_stub_resolve(uintptr_t address)
{
	return address;
}
// NOLINTEND(misc-unused-parameters)
