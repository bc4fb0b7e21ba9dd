// The descendants that outlive the program, as a daemon does.
#pragma once

#include "read/run.h"

// Tells the user if some of @run's processes may still add to it, or would with @children on.
void survivors_tell(const struct run *run, bool children);
