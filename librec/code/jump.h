// Which traced function a tail call enters, through the linker's stubs and C++ thunks.
#pragma once

#include "code/function.h"

// Lock-free, and leaves the upper halves of the vector registers alone. @target gets the function,
// or NULL for untraced code. Return: false if jump_get_target() is needed.
bool jump_find_target(uintptr_t address, struct function **target);
// Needs the registry's lock.
struct function *jump_get_target(uintptr_t address);
