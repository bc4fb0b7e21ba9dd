// What happens when a hook or a thunk cannot store a record by itself.
// Context: any thread, signal handlers included. errno and the vector registers stay.
#pragma once

#include "code/cell.h"

// A thread patches the call at hand after this many needless ones, which together cost about as
// much as patching. So hot calls go soon and cold ones stay. A prime, so that no loop keeps step.
#define IDLE_CALLS_PER_PATCH 251

// Beside an enum hook_kind.
#define FROM_THUNK 4
#define FROM_RETURN_STUB 8 // plus its kind

#ifndef __ASSEMBLER__
#include "code/module.h"

// One call of a portable hook that came through no thunk. @hook is its address.
void hook_from_portable(enum hook_kind kind, uintptr_t function, uintptr_t caller,
			uintptr_t return_address, uintptr_t sp, uintptr_t hook);

// What sources/hooks/x86_64_entry.S has put on the stack.
struct hook_frame {
	uint64_t registers[12]; // by number. Those of rax, rdx, rsp, rbp, r10 and r11 are not
				// filled in
	uint64_t r11, r10, rdx, rax;
	uintptr_t return_address; // the hook's
	uintptr_t top;            // of the function's stack
};

// @from: an enum hook_kind, perhaps with FROM_THUNK; or FROM_RETURN_STUB.
void hook_from_registers(_Atomic uint32_t *cell, struct hook_frame *frame, unsigned from);
#endif
