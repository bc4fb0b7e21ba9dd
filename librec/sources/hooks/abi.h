// What the objects in sources/stubs/, which `rectrace cc` puts into every module, need from
// librec.so. They are compiled into programs, so all of this is ABI. A hook finds its cell from its
// own return address.
#pragma once

#include "code/cell.h"
#include "code/return_stub.h"

// How far below the stack pointer an x86-64 hook keeps registers, also when it jumps to
// rec_fentry_() or rec_return_(). Those find the cell's address in r10, and return for it.
#define SAVED_RAX (-8)
#define SAVED_RDX (-16)
#define SAVED_R10 (-24)
#define SAVED_R11 (-32)

#ifdef __ASSEMBLER__
// clang-format off
#define RESTORE_SAVED                                           \
	movq SAVED_RAX(%rsp), %rax; movq SAVED_RDX(%rsp), %rdx; \
	movq SAVED_R10(%rsp), %r10; movq SAVED_R11(%rsp), %r11
// clang-format on
#else
#include <stdint.h>

// In each module: what rec_module_open_() returned, or 0 before that.
extern __attribute__((visibility("hidden"))) uintptr_t rec_shadow_;

// A module's own hooks, or zeroes. The portable ones only jump on, the first to `wrapped`.
struct rec_hooks_ {
	uintptr_t enter, exit, portable_enter, portable_exit, wrapped;
};

#pragma GCC visibility push(default)

/**
 * rec_module_open_() - Say that the module which holds the code at @inside stays loaded, until
 * rec_module_close_(). @enter_hook and @exit_hook are its own hooks, or 0.
 * Return: what to add to a return address, rounded down to CELL_SIZE, to get its cell; or 0.
 */
uintptr_t rec_module_open_(uintptr_t inside, uintptr_t enter_hook, uintptr_t exit_hook);
// Likewise, for a module whose callers assume no more of its functions' registers than the ABI
// says.
uintptr_t rec_module_open2_(uintptr_t inside, const struct rec_hooks_ *hooks);
// The module, which is open, has these return stubs.
void rec_module_stubs_(struct rec_return_stubs_ *stubs);
void rec_module_close_(uintptr_t inside);

// A basic block begins, with a call of the module's own @hook that returns to @address.
void rec_block_(uintptr_t address, uintptr_t hook);

// Control is about to jump into the frame whose stack pointer is @sp, or is saved in @buffer.
void rec_land_(uintptr_t sp);
void rec_longjmp_(const void *buffer);
// Likewise, with the struct _Unwind_Exception that is on its way there, or NULL.
void rec_land_thrown_(uintptr_t sp, const void *exception);

#pragma GCC visibility pop
#endif
