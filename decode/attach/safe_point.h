// A *safe point* is one at which a thread could itself have called dlopen(): it holds no lock of
// the C library, the loader or the allocator, is in no signal handler, and has stack to spare.
#pragma once

#include "attach/modules.h"

// Stops threads one at a time until one is at a safe point, and leaves that in @tracee. Fails if
// none gets there within some seconds.
void safe_point_find(const struct process *process, struct modules *modules, struct tracee *tracee);
