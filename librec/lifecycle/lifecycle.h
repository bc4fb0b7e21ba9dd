// When recordings start and stop.
#pragma once

#include "recording/gate.h"

/*
 * lifecycle_settle() - Call first on any slow path that may be a process's first. The gate stands
 * open before the library's constructor has run, and in a forked child, so that the first probe
 * comes here and starts the recording that is due. Context: outside a guard. One load when nothing
 * is due. Return: the gate.
 */
uint64_t lifecycle_settle(void);

// The recording is to start only at lifecycle_settle(), so that a process with nothing to trace
// gets no thread and no file. It is to outlast every destructor, also of modules that do not depend
// on the library. Context: before the program has begun.
void lifecycle_follow_agent(void);
