// What an event costs the program, for the trace. The inline probe is timed at the start. Events
// that come through the library are timed as they come, by recording/meter.h.
#pragma once

#include "common/ring/ring.h"

// The latest estimate, in picoseconds. Lock-free.
uint64_t cost_of_event_ps(void);
uint64_t cost_of_bare_event_ps(void);

// Context, for both: inside a guard, under the registry's lock.
void cost_start(enum clock_kind clock, bool adaptive, bool forked);
// Logs a new estimate for the recording that has @rings, if it differs much from the last.
void cost_update(const struct rings *rings);
