// Applies a plan (common/plan/plan.h) to the loaded module that it is for, its *origin*. The
// trampolines become a module of their own, whose hook sites get thunks like any other's.
//
// A thread may sleep in a trampoline for any time, so they stay mapped as long as their origin
// does. A later attach uses them again.
// Context: under the registry's lock.
#pragma once

#include "common/plan/plan.h"
#include "patch/thunk.h"

struct trampolines {
	struct trampolines *next;
	struct module *origin;
	struct module
		*module; // of their code, which begins at its `start`. Retired if there is none
	struct buffer bytes;
	struct plan plan;                 // in those bytes
	const struct module_loads *loads; // made of the plan's captures, or NULL
	const char *failure;              // why the plan could not be applied, or NULL
	bool in_use; // by the current instrumenting; the rest wait for a later one
	bool is_patched;
	Elf64_Phdr segment;
	uint64_t logged_in; // the recording that has been told of them, and of this:
	const char *logged_failure;
};

// What each kind of site past PLAN_EXIT leads to: see sources/planned/divert.h.
extern const void *const *trampoline_entries;

// Whether any plan traces anything or has been refused, so that a trace has something to say.
extern atomic_bool trampolines_matter;

// All that have been made, linked by `next`.
struct trampolines *trampolines_list(void);

/**
 * trampolines_get() - Make the trampolines of a plan, and have the trace say what it covers. No
 * code of @origin is written yet.
 * @bytes: the plan, which this takes over. If they are none, @failure says why.
 * Return: NULL if out of memory.
 */
struct trampolines *trampolines_get(struct module *origin, struct buffer *bytes,
				    const char *failure);
// Whether there is anything to write: they are in use, and nothing has failed.
bool trampolines_are_ready(const struct trampolines *trampolines);
// Writes the patches. No thread may be running in a window, or about to.
void trampolines_patch(struct trampolines *trampolines);
// Takes the patches out, while threads run, and ends their use. The origin must still be loaded.
void trampolines_unpatch(struct trampolines *trampolines);

// Gives back the memory of those whose origin has been retired.
void trampolines_sweep(void);
// Tells a new recording of the plans that are in use.
void trampolines_log(void);
