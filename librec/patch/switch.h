// Switches all the hook sites of a module on or off together. A program that is not being recorded
// runs with all of them off, which takes one pass over its code as each module is loaded. That is
// also the one time when they can be aimed at their thunks, which changes more than a byte.
// Context: under the registry's lock.
#pragma once

#include "patch/thunk.h"

// For a module that has just been loaded, and none of whose hooks has done anything yet.
void switch_prepare(struct module *module, bool on, enum thunk_form form);
// For every pinned module. Return: how many hook sites stay off.
size_t switch_all_on(enum thunk_form form);
void switch_all_off(void);
