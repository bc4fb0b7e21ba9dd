// A recorded function that jumps to code which is not recorded ends only when that code returns. To
// learn when, the library puts a *return stub* in the place of the function's return address. The
// stub reports the return, and goes on to the real address.
//
// Each return address has a stub of its own for good, so nothing is kept for a thread, and longjmp,
// fork and fibers need no care. The stubs have unwind rules, so exceptions pass through them.
// Context: anywhere. Lock-free, with no system call and no vector register.
#pragma once

// Assembly includes this file too.
#define RETURN_STUB_COUNT 32768
#define RETURN_STUB_SIZE 11
#define RETURN_ROW_SIZE 16

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

// Sees to it that a return through @slot is reported. Return: false if that cannot be done.
bool return_stub_install(uintptr_t *slot);
// The real return address, if @address is a stub; else @address.
uintptr_t return_stub_resolve(uintptr_t address);

// The stubs' code, which calls the library: see sources/hooks/x86_64_return.S.
extern const char *return_stubs;
#endif
