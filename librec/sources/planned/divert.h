// What happens at a plan's landing pads and diversions. They do for a module that was not rebuilt
// what the wrappers in sources/stubs/ do for one that was.
#pragma once

#include "patch/trampoline.h"

// Called as the loader begins and ends each change to its list of modules.
extern void (*divert_on_loader_change)(void);

// Before any trampolines are made.
void divert_init(void);
// Before @trampolines are patched in: notes where the functions that they replace go on.
void divert_adopt(const struct trampolines *trampolines);
