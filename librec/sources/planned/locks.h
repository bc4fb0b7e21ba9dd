// `--locks`: these take the place of the C library's functions for mutexes, read-write locks and
// condition variables, call those, and store the lock marks.
#pragma once

#include "patch/trampoline.h"

// Fills in what the sites of those diversions lead to.
void locks_init(const void *entries[PLAN_SITE_KINDS]);
// Under the registry's lock, before @trampolines are patched in.
void locks_adopt(const struct trampolines *trampolines);
