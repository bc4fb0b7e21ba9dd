// Processors that have only the portable hooks. Those are ordinary calls, and are never patched.
#include "code/arch.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NOLINTBEGIN(misc-unused-parameters): there is no machine code to look at here
bool arch_call_before(const struct module *module, uintptr_t address, struct call_switch *call)
{
	return false;
}

bool arch_jump_at(const struct module *module, uintptr_t address, struct jump *jump)
{
	return false;
}

uintptr_t arch_entry_point(const struct module *module, uintptr_t address)
{
	return 0;
}

bool arch_pops_chain(const struct module *module, uintptr_t address)
{
	return false;
}

uintptr_t arch_stub_slot(const struct module *module, uintptr_t address)
{
	return 0;
}

uintptr_t arch_thunk_target(const struct module *module, uintptr_t address)
{
	return 0;
}
// NOLINTEND(misc-unused-parameters)
