// A recorded function that jumps to code which is not recorded ends only when that code returns. To
// learn when, the library puts a *return stub* in the place of the function's return address. The
// stub reports the return, and goes on to the real address.
//
// Each return address has a stub of its own for good, so nothing is kept for a thread, and longjmp,
// fork and fibers need no care. The stubs have unwind rules, so exceptions pass through them.
// Context: anywhere. Lock-free, with no system call and no vector register.
#pragma once

// Assembly includes this file too.

// A stub begins with a call, whose return address is the one that stands in. Going through that
// call is quicker than storing its address, since the processor then predicts the return.
#define RETURN_STUB_SIZE 16
#define RETURN_STUB_CALL_SIZE 5
// What it calls lies this far from the stack pointer.
#define RETURN_STUB_CALLEE (-112)
#define RETURN_ROW_SIZE 16

// What a stub stores. Each kind does all that those before it do.
#define RETURN_BARE 0
#define RETURN_STAMPED 1
#define RETURN_TO_LIBRARY 2 // which may have a subtree to end
#define RETURN_KINDS 3

// The stubs of each kind end at these numbers. Number 0 is never used.
#define RETURN_BARE_END 12288
#define RETURN_STAMPED_END 30720
#define RETURN_STUB_COUNT 32768

// For each kind, a hash table has the stubs' numbers by their return addresses.
#define RETURN_TABLE_BITS 15
#define ADDRESS_HASH 0x9e3779b1

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

static inline uint32_t address_hash(uintptr_t address, unsigned bits)
{
	return (uint32_t)address * ADDRESS_HASH >> (32 - bits);
}

// Sees to it that a return through @slot is reported. Return: false if that cannot be done.
bool return_stub_install(uintptr_t *slot, unsigned kind);
// The real return address, if @address is a stub; else @address.
uintptr_t return_stub_resolve(uintptr_t address);

// The stubs' code, which calls the library: see sources/hooks/x86_64_return.S.
extern const char *return_stubs;
#endif
