// Switching calls of the hooks off in the program's code, and on again. A patch changes one byte,
// so a thread that runs through it meanwhile sees the one whole instruction or the other.
// Context: under the registry's lock.
#pragma once

#include "code/arch.h"

// Lock-free. False once the system has refused, after which hooks just return early.
bool patch_possible(void);

// Switches off @call in @module, which must be pinned. @owner is for patch_undo(), and may be NULL.
void patch_call(const struct module *module, const struct call_switch *call, const void *owner);

// Undoes the patches of @owner or, with NULL, all of them.
void patch_undo(const void *owner);

// @module may be unloaded from now on.
void patch_forget(const struct module *module);
