// Reading a processor's machine code. Only x86-64 has hooks of its own, thunks and patching.
#pragma once

#include "code/module.h"

#define REGISTER_SP 4
#define REGISTER_SECOND_ARGUMENT 6
#define REGISTER_FIRST_ARGUMENT 7
#define NO_REGISTER 16

// Where a jump goes: base + index * scale + offset, or to the address that is stored there.
struct jump {
	uint8_t base, index, scale;
	bool through_memory;
	int64_t offset;
};

// These read the code of @module, which must be loaded, and return false or 0 for any other form.

// The call that returns to @address, or the jump to a thunk that comes back there.
bool arch_call_before(const struct module *module, uintptr_t address, struct call_switch *call);
// Appends each call of the module's own hooks to its `calls`.
void arch_list_calls(struct module *module);
bool arch_jump_at(const struct module *module, uintptr_t address, struct jump *jump);
// The return address of the entry hook, if a function with one begins at @address.
uintptr_t arch_entry_point(const struct module *module, uintptr_t address);
// Whether the entry hook that returns to @address runs with a nested function's static chain
// pushed.
bool arch_pops_chain(const struct module *module, uintptr_t address);
// Where the linker's stub at @address keeps its target.
uintptr_t arch_stub_slot(const struct module *module, uintptr_t address);
// Where the C++ adjustor at @address goes once it has changed `this`.
uintptr_t arch_adjustor_target(const struct module *module, uintptr_t address);
// Whether GCC's function of @size bytes at @address is naked, and so has no exit hook.
bool arch_is_naked(const struct module *module, uintptr_t address, size_t size);
// Clang before 17 calls its hook even in a naked function, and spoils the arguments. If @call is
// such a one, returns where the function's instructions for it begin.
uint8_t *arch_naked_prologue(const struct module *module, const struct listed_call *call);

// @registers are in the processor's own numbering.
static inline uintptr_t jump_target(const struct jump *jump, const uint64_t *registers)
{
	uintptr_t address = (uintptr_t)jump->offset;

	if (jump->base != NO_REGISTER)
		address += registers[jump->base];
	if (jump->index != NO_REGISTER)
		address += registers[jump->index] * jump->scale;
	return jump->through_memory ? *(const uintptr_t *)address : address;
}
