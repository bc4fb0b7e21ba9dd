// On x86-64 each call of a hook becomes a jump to a *thunk*: code made for that one hook site,
// which stores the record and jumps back. A thunk never changes once it can run. What it stores is
// in its data. If the ring is full, or the route to it is closed, it calls the library.
//
// The kernel may look at a thunk's restartable sequence long after it has run, so thunks are never
// unmapped. Those of a module that is gone serve the next.
// Context: under the registry's lock.
#pragma once

// Assembly includes this file too. Where the library returns to, a thunk has a branch to a return
// stub, taken if the carry flag is set; a jump back to the hook site; and the distance from its own
// end to the thunk's data.
#define THUNK_BRANCH_SIZE 6
#define THUNK_JUMP_SIZE 5
#define THUNK_DATA_AT (THUNK_BRANCH_SIZE + THUNK_JUMP_SIZE)

// In struct thunk_data.
#define DATA_JUMP_BASE 12
#define DATA_DETOUR 16
#define DATA_OPERAND 24
#define DATA_OWNER 32
#define DATA_LOADS 48

#ifndef __ASSEMBLER__
#include "code/module.h"

#define THUNK_SIZE 192

// A fork wipes it, so no child's thunk writes in its parent's ring.
struct thunk_data {
	_Atomic uint32_t cell;   // see code/cell.h
	_Atomic uint32_t word;   // that the thunk stores by itself, always of the thunk's form
	_Atomic uint32_t route;  // through which it does: an offset in self.rings
	int32_t jump_base;       // where a detour keeps the register that an indirect jump goes by
	_Atomic uint64_t detour; // see code/detour.h
	// For a portable hook, the argument that `word` is for. For an indirect jump, its offset.
	uintptr_t operand;
	const struct function *owner;
	struct hook_site *_Atomic site;
	const struct loads *_Atomic loads; // for DETOUR_VALUES. Once set, it is never NULL again
};

_Static_assert(offsetof(struct thunk_data, jump_base) == DATA_JUMP_BASE &&
		       offsetof(struct thunk_data, detour) == DATA_DETOUR &&
		       offsetof(struct thunk_data, operand) == DATA_OPERAND &&
		       offsetof(struct thunk_data, owner) == DATA_OWNER &&
		       offsetof(struct thunk_data, loads) == DATA_LOADS,
	       "see above");

// What the thunks of a module store by themselves.
enum thunk_form {
	THUNK_NOTHING,
	THUNK_BARE,    // a record
	THUNK_STAMPED, // a record and the counter
	THUNK_CHECKED, // the same, unless the last stamp is long ago: see sched/sample.h
};

// Memory for the thunks of one module, within reach of its jumps.
struct thunk_area {
	struct thunk_area *next; // among the free ones
	uint8_t *code;
	struct thunk_data *data;
	size_t capacity;
	enum thunk_form form;
	bool is_written;
};

// Maps @size bytes, with no rights, in reach of the module's code and if @for_data of all of it.
uint8_t *thunks_map_near(const struct module *module, size_t size, bool for_data);
// Finds an area for all of the module's `calls`. Return: false if it must keep its hooks.
bool thunks_reserve(struct module *module);
void thunks_release(struct module *module);
// Makes the thunks, before any hook site jumps to them.
bool thunks_write(const struct module *module, enum thunk_form form);

// Where each kind of hook site's thunks call the library: see sources/hooks/x86_64_detour.S.
extern const void *const *thunk_entries;

// The hook site's return address, given the address in its thunk that the library returns to.
static inline uintptr_t thunk_resume_address(const uint8_t *in_thunk)
{
	const uint8_t *end = in_thunk + THUNK_DATA_AT;
	int32_t distance;

	__builtin_memcpy(&distance, end - sizeof(distance), sizeof(distance));
	return (uintptr_t)(end + distance);
}
#endif
