// A recorded function that jumps to code which is not recorded ends only when that code returns. To
// learn when, the library puts a *return stub* in the place of the function's return address. The
// stub reports the return, and goes on to the real address.
//
// Each return address has a stub of its own for good, so nothing is kept for a thread, and longjmp,
// fork and fibers need no care. The stubs have unwind rules, so exceptions pass through them.
//
// Code may go by the module that it returns to, as dlsym() and dlopen() do. So `rectrace cc` links
// stubs into each module, and they serve only the return addresses in that module. The library's
// own serve the C and C++ runtimes, which like it have no search path and interpose nothing.
// The agent's serve any other module, for as long as those functions are diverted.
// Context: anywhere. Lock-free, with no system call and no vector register.
#pragma once

// Assembly includes this file too.

// A stub begins with a call, whose return address is the one that stands in. Going through that
// call is quicker than storing its address, since the processor then predicts the return.
// These three are ABI, as are the two structures below.
#define RETURN_STUB_SIZE 16
#define RETURN_STUB_CALL_SIZE 4
// What it calls lies this far from the stack pointer.
#define RETURN_STUB_CALLEE (-112)

#define RETURN_ROW_SIZE 24
#define RETURN_ROW_REPORT 16

// What a stub stores. Each kind does all that those before it do.
#define RETURN_BARE 0
#define RETURN_STAMPED 1
#define RETURN_TO_LIBRARY 2 // which may have a subtree to end
#define RETURN_KINDS 3

// A hash table has pairs of a key and a stub. The key is the return address for RETURN_BARE, and
// its complement for RETURN_STAMPED.
#define RETURN_TABLE_BITS 15
#define ADDRESS_HASH 0x9e3779b1

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

// What one stub and its unwind rules read.
struct rec_return_row_ {
	uintptr_t address, frame_size;
	const void *report;
};

// The stubs of one module: see sources/hooks/x86_64_return.inc.
struct rec_return_stubs_ {
	uintptr_t code;
	struct rec_return_row_ *rows;
	uint32_t count;
	_Atomic uint32_t used;
};

static inline uint32_t address_hash(uintptr_t address, unsigned bits)
{
	return (uint32_t)address * ADDRESS_HASH >> (32 - bits);
}

// Sees to it that a return through @slot is reported. Return: false if that cannot be done.
bool return_stub_install(uintptr_t *slot, unsigned kind);
// The real return address, if @address is a stub; else @address.
uintptr_t return_stub_resolve(uintptr_t address);

// Gives @slot its real return address back, if it has one of the agent's stubs. Return: whether so.
bool return_stub_remove(uintptr_t *slot);
// Whether the processor would take a changed return address for an attack.
bool return_has_shadow_stack(void);

// The agent's @stubs may be handed out from now on or, with NULL, no longer.
void return_stubs_lend(struct rec_return_stubs_ *stubs);
// The module that has @stubs is about to be unloaded.
void return_stubs_forget(const struct rec_return_stubs_ *stubs);

// What the stubs of each kind go on to, and the library's own stubs. Both are in sources/hooks/.
extern const void *const *return_reports;
extern struct rec_return_stubs_ *runtime_stubs;
#endif
