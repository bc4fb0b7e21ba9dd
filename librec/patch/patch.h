// Writing to the program's code. While threads may be running it, only single bytes change, so a
// thread sees the one whole instruction or the other.
// Context: under the registry's lock.
#pragma once

#include "code/module.h"

// Lock-free. False under REC_PATCH=off, and once the system has refused.
bool patch_possible(void);
void patch_allow(bool allowed);

// Makes the code of @module from @from to @to writable until patch_end(). Each page then gets its
// rights back. Return: false, with nothing to undo.
bool patch_begin(const struct module *module, uintptr_t from, uintptr_t to);
void patch_end(void);
// Between those two. Any other value than @old is a debugger's breakpoint, and stays.
void patch_byte(uint8_t *byte, uint8_t old, uint8_t new);
// Has every thread see what has been written, before it runs any more code.
void patch_synchronize(void);

// Switches off @call in @module, which must be pinned.
void patch_call(const struct module *module, const struct call_switch *call);
// Switches all those on again. Return: how many it could not.
size_t patch_undo(void);
// Drops the patches of @module, without touching its code.
void patch_forget(const struct module *module);
