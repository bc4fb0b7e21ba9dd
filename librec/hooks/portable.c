#include "hooks/portable.h"

#include <librec.h>

#include "format/record.h"
#include "hooks/event.h"
#include "hooks/module.h"
#include "record/span.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names
__attribute__((visibility("default"))) void __cyg_profile_func_enter(void *function, void *caller);
__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *function, void *caller);

static inline __attribute__((always_inline)) void hook(enum cell_part part, uintptr_t function,
						       uintptr_t caller, uintptr_t return_address,
						       uintptr_t sp)
{
	const struct module *module = module_of_program;
	_Atomic uint32_t *cell = NULL;
	uint32_t word = CELL_OFF;

	// GCC may leave a function by jumping to the exit hook, once its frame is gone.
	if (part == CELLS_EXIT && return_address == caller)
		sp -= RECORD_KEY_ABOVE;
	// Relaxed: whoever is late to see a start misses a call that began about as early.
	if (atomic_load_explicit(&hooks_awake, memory_order_relaxed)) {
		if (unlikely(!module || function - module->start >= module->size))
			module = module_find(function);
		cell = module ? module_cell(module, part, function) : NULL;
		// ORDER(hook:A), pairs with fill_cell:A.
		word = cell ? atomic_load_explicit(cell, memory_order_acquire) : 0;
	}
	if (likely((int32_t)word > 0)) {
		uint64_t record = record_make(word, (uint32_t)sp);

		REC_COMMIT_(record, "");
		// The thread may have slept between the load and the commit, while the flusher saw
		// no open call and switched the exits off.
		if (part == CELLS_ENTER && unlikely(*cell == CELL_OFF) && record)
			event_take_back(record);
		if (likely(record))
			return;
	} else if (word == CELL_OFF && ++hook_thread.idle_calls < IDLE_CALLS_PER_PATCH) {
		return;
	}
	event_handle(&(struct event){
		.cell = cell,
		.part = part,
		.address = function,
		.is_exit = part == CELLS_EXIT,
		.return_address = return_address,
		.caller = caller,
		.sp = sp,
	});
}

#define HOOK(part)                                                                                 \
	hook(part, (uintptr_t)function, (uintptr_t)caller, (uintptr_t)__builtin_return_address(0), \
	     CALLER_SP())

static void enter_hook(void *function, void *caller)
{
	HOOK(CELLS_ENTER);
}

static void exit_hook(void *function, void *caller)
{
	HOOK(CELLS_EXIT);
}

void __cyg_profile_func_enter(void *function, void *caller) __attribute__((alias("enter_hook")));
void __cyg_profile_func_exit(void *function, void *caller) __attribute__((alias("exit_hook")));
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

bool portable_is_hook(uintptr_t address)
{
	return address == (uintptr_t)enter_hook || address == (uintptr_t)exit_hook;
}
