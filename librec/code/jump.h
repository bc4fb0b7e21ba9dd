// Where a tail call leads, through the linker's stubs and C++ adjustors.
#pragma once

#include "code/function.h"

// These stand for code without hooks. The last two find their caller by their return address, so it
// must stay. The one only looks a symbol up, but the other may take long and call back.
extern struct function untraced_code, symbol_lookup, library_loader;

static inline bool jump_is_traced(const struct function *target)
{
	return target->module;
}

// Lock-free, and leaves the vector registers alone. Return: NULL if jump_get_target() is needed.
struct function *jump_find_target(uintptr_t address);

// The rest need the registry's lock.

struct function *jump_get_target(uintptr_t address);
// The code has changed, so that a jump may lead elsewhere.
void jumps_forget(void);
