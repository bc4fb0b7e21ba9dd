// Where a thunk cannot store a record by itself, it may still do without the library's C code. A
// *detour* is a word in its data that tells sources/hooks/x86_64_detour.S what to store. What that
// needs to look up, it finds in the two caches here, which the library fills as it is called.
#pragma once

// Assembly includes this file too.

// A detour's lower half is the record's word. Then comes a byte like a thunk's `route`, and these:
#define DETOUR_AWAY 40      // the function jumps to code that is not recorded
#define DETOUR_INDIRECT 41  // that depends on where it jumps to
#define DETOUR_MEMORY 42    // which is loaded from memory
#define DETOUR_UNSTAMPED 43 // the function is
#define DETOUR_BY_CALLER 44 // the site depends on the return address
// This comes with DETOUR_BY_CALLER, though no caller is ever found. So it costs other sites
// nothing.
#define DETOUR_VALUES 45    // the hook site has loads, and all are plain
#define DETOUR_MARK_SIZE 48 // the byte from here on has the size of each one's mark
#define DETOUR_CHECKS 62    // for a gap before its stamp: see sched/sample.h
#define DETOUR_STAMPS 63

// An entry of `jump_cache` is an address, these bits, and `jump_epoch`. With no bit set, a recorded
// function begins there.
#define JUMP_AWAY 48
#define JUMP_UNSTAMPED 49
#define JUMP_INSIDE 50
#define JUMP_EPOCH 51
#define JUMP_CACHE_BITS 12

#define CALLER_CACHE_BITS 14
#define CALLER_FUNCTION 0
#define CALLER_ADDRESS 8
#define CALLER_SITE 16

// The registers that a jump may go by are kept here, below the stack pointer: rax, rdx, r10 and r11
// where sources/hooks/abi.h says, and then these.
#define SAVED_RCX (-40)
#define SAVED_RSI (-48)
#define SAVED_RDI (-56)
#define SAVED_R8 (-64)
#define SAVED_R9 (-72)
#define SAVED_ZERO (-80)
#define SAVED_STUB (-88)

#ifndef __ASSEMBLER__
#include "code/module.h"
#include "code/return_stub.h"

#define BIT(number) ((uint64_t)1 << (number))

// Counts changes to any function. It lies in the upper bits.
extern _Atomic uint64_t jump_epoch;
extern _Atomic uint64_t jump_cache[1 << JUMP_CACHE_BITS];

// The site of a function's calls from one place.
struct caller {
	const struct function *function;
	uintptr_t address;
	uint32_t site;
	const struct module *module;
	uintptr_t bias; // that it had then
};

extern const struct caller *_Atomic caller_cache[1 << CALLER_CACHE_BITS];

// For the stubs of RETURN_BARE and RETURN_STAMPED.
extern _Atomic uint64_t return_detours[2];

// Lock-free. @epoch was read before the @bits were worked out.
static inline void jump_cache_add(uintptr_t address, uint64_t bits, uint64_t epoch)
{
	// Relaxed: it leads to no other memory.
	if (!(address >> JUMP_AWAY))
		atomic_store_explicit(&jump_cache[address_hash(address, JUMP_CACHE_BITS)],
				      address | bits | epoch, memory_order_relaxed);
}

static inline void caller_cache_add(const struct caller *caller)
{
	uint32_t index =
		address_hash(caller->address ^ (uintptr_t)caller->function, CALLER_CACHE_BITS);

	// ORDER(caller_cache:A), pairs with the detour's load.
	atomic_store_explicit(&caller_cache[index], caller, memory_order_release);
}

// Where a detour keeps the register with this @number, or 0. See sources/hooks/abi.h.
int32_t place_of_register(unsigned number);

// These need the registry's lock.
void jump_cache_clear(void);
void caller_cache_clear(void);
#endif
