// The hooks of -finstrument-functions, which are ordinary C functions on every processor.
#include "sources/hooks/portable.h"

#include "emit/call.h"
#include "patch/hook_site.h"
#include "policy/sample.h"
#include "policy/subtree.h"
#include "sources/hooks/dispatch.h"

static void enter_hook(void *function, void *caller);
static void exit_hook(void *function, void *caller);

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names
__attribute__((visibility("default"))) void __cyg_profile_func_enter(void *function, void *caller);
__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *function, void *caller);

// The cases that code/cell.h gives for each cell.
static inline bool may_return_early(uint32_t word, enum cell_part part, uintptr_t sp)
{
	if (word == CELL_OFF)
		return ++self.idle_calls < IDLE_CALLS_PER_PATCH;
	if (!word || word & RECORD_QUIET)
		return false;
	if (self.view != VIEW_OUTSIDE)
		return self.view == subtree_epoch && (part == CELLS_ENTER || sp < self.view_sp);
	return word == CELL_INSIDE || sample_is_skipping();
}

static _Atomic uint32_t *find_cell(enum cell_part part, uintptr_t function)
{
	const struct module *module = module_find(function);

	return module ? module_cell(module, part, function) : NULL;
}

// Relaxed: whoever is late to see a start misses a call that began about as early.
static inline bool is_awake(void)
{
	return atomic_load_explicit(&hooks_awake, memory_order_relaxed);
}

static inline __attribute__((always_inline)) void use_cell(uintptr_t function, uintptr_t caller,
							   uintptr_t return_address, uintptr_t sp,
							   enum cell_part part,
							   const _Atomic uint32_t *cell)
{
	// ORDER(use_cell:A), pairs with fill_cell:A.
	uint32_t word = atomic_load_explicit(cell, memory_order_acquire);

	if (likely((int32_t)word > 0)) {
		uint64_t record = record_make(word, (uint32_t)sp);
		bool done;

		REC_COMMIT_(done, record, "", REC_PREFETCH_);
		if (part == CELLS_ENTER && unlikely(*cell != word) && done)
			call_confirm(function_of_site(record_site(record)));
		if (likely(done))
			return;
	}
	if (!may_return_early(word, part, sp))
		hook_from_portable(part == CELLS_EXIT ? HOOK_PORTABLE_EXIT : HOOK_PORTABLE_ENTER,
				   function, caller, return_address, sp,
				   (uintptr_t)(part == CELLS_EXIT ? exit_hook : enter_hook));
}

static __attribute__((noinline)) void hook_elsewhere(uintptr_t function, uintptr_t caller,
						     uintptr_t return_address, uintptr_t sp,
						     enum cell_part part)
{
	static const _Atomic uint32_t unknown;
	const _Atomic uint32_t *cell = find_cell(part, function);

	use_cell(function, caller, return_address, sp, part, cell ? cell : &unknown);
}

static inline __attribute__((always_inline)) void hook(enum cell_part part, uintptr_t function,
						       uintptr_t caller, uintptr_t return_address,
						       uintptr_t sp)
{
	const struct module *module = module_of_program;

	// This comes first, since an ifunc resolver may run before there is any TLS.
	if (!is_awake())
		return;
	// GCC may leave a function by jumping to the exit hook, once its frame is gone.
	if (part == CELLS_EXIT && return_address == caller)
		sp -= RECORD_KEY_ABOVE;
	if (likely(module && function - module->start < module->size))
		use_cell(function, caller, return_address, sp, part,
			 module_cell(module, part, function));
	else
		hook_elsewhere(function, caller, return_address, sp, part);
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
	return address == (uintptr_t)enter_hook;
}
