// What a hook site can do without the library: this fills its cell, and its thunk's data.
// Context, unless said otherwise: under the registry's lock.
#pragma once

#include "code/arch.h"
#include "code/function.h"
#include "patch/thunk.h"

struct hook_site {
	struct hook_site *next; // of the same function
	_Atomic uint32_t *cell; // NULL while its module is retired
	struct thunk_data *thunk;
	struct function *function;
	struct module *module;     // that holds it
	const struct loads *loads; // the arguments or results to record, or NULL
	bool is_exit, is_portable;
	bool is_replaced; // trampolines trace its function, so it has nothing to do
	bool pops_chain;  // an enter whose stack pointer is one word too low
	bool jumps;       // an exit that goes on to another function, by one of these two:
	bool jumps_anywhere;
	struct function *target;
	struct jump jump;
};

// Takes hold as each function is judged, and each cell filled.
void cells_set_mode(struct function_mode mode);
enum thunk_form cells_thunk_form(void);
// Tells the encoder that a function may exit whose enter was not recorded.
void cells_expect_unmatched_exits(void);

void cell_fill(const struct hook_site *site);
// Gives its cell a @value that is no record's word, and has its thunk store nothing.
void cell_close(const struct hook_site *site, uint32_t value);

// Those of its module or of its trampolines, or NULL.
const struct thunk_area *function_thunks(const struct function *function);
// One that this recording has reached, or NULL. Others may lie in trampolines of an earlier attach.
const struct hook_site *function_reached_site(const struct function *function);
// Whether its calls would cost less without times. A hook that is no thunk always reads the clock.
bool function_has_bare_form(const struct function *function);
// Lets detours know that a jump to @address leads to @target. Lock-free.
// @epoch: `jump_epoch`, as it was before @target was found.
void cells_note_jump(uintptr_t address, const struct function *target, uint64_t epoch);
