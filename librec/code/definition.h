// Which function an import stands for, also before the loader has bound it.
// Context: under the registry's lock.
#pragma once

#include "code/module.h"

// Whether a function with hooks begins at @address, by its own code or by a patch.
bool definition_has_hooks(uintptr_t address);
// Where a call through @slot of @module leads. @name gets the import's, if it is not yet bound.
uintptr_t definition_of_slot(struct module *module, uintptr_t slot, struct text *name);
// Where the code of @function is. If a program that is not position-independent takes the address
// of a shared object's function, that address is a stub in the program, for all modules.
uintptr_t definition_past_stub(uintptr_t function);
