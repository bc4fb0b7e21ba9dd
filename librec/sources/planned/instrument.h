// *Instruments* the modules of a process that was not built for it: gets a plan for each from
// rectrace, and applies that. Once the loader's diversion is in, this follows what is loaded and
// unloaded by itself.
// Context: inside a guard, without the registry's lock, and one thread at a time.
#pragma once

#include <link.h>

#include "patch/trampoline.h"

// What librec-agent.so lends to the library. The two are always of one version.
struct rec_agent_ {
	struct rec_return_stubs_ *stubs; // for the return addresses in any module
	const struct r_debug *loader;
};

// The agent's constructor calls it, outside a guard. In a program that `rectrace record` runs, that
// is before any other code of the program, and it instruments all that is loaded.
__attribute__((visibility("default"))) void rec_agent_(const struct rec_agent_ *agent,
						       char **environment);

// Whether it has begun, and not ended.
bool instrument_is_on(void);
// From now on plans come from the socket called @planner. The agent must have been loaded.
void instrument_begin(const char *planner);
// Makes the trampolines for @image, unless it has been asked about since instrument_begin(). Writes
// no code of the program. @image must stay loaded until the loader's diversion is in.
void instrument_prepare(const struct image *image);
// Writes the patches of all that is prepared. No thread may be running in one of their windows.
void instrument_patch(void);
// Takes all patches out again, while threads run.
void instrument_end(void);

// These two need the registry's lock.

// The loader's diversion has just been written, perhaps too late for an unloading that has begun.
void instrument_catch_up(void);
// Like instrument_end(), where no other thread can unload a module.
void instrument_undo(void);
