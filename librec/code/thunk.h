// On x86-64 each call of a hook becomes a jump to a *thunk*: code made for that one hook site,
// which stores the record and jumps back. A thunk never changes once it can run. What it stores is
// in its data, and where that says 0, or the ring is closed or full, it calls the library.
//
// The kernel may look at a thunk's restartable sequence long after it has run, so thunks are never
// unmapped. Those of a module that is gone serve the next.
// Context: under the registry's lock.
#pragma once

// The instruction that the library returns to in a thunk is a nop, which holds the distance from
// its own end to the thunk's data. A jump back to the hook site follows. Assembly includes this
// file.
#define THUNK_NOP_SIZE 7
#define THUNK_JUMP_SIZE 5

#ifndef __ASSEMBLER__
#include "code/module.h"

#define THUNK_SIZE 192

// A fork wipes it, so no child's thunk writes in its parent's ring.
struct thunk_data {
	_Atomic uint32_t cell; // see code/cell.h
	_Atomic uint32_t word; // that the thunk stores by itself, or 0
	struct hook_site *_Atomic site;
	uintptr_t function; // for a portable hook, the argument that `word` is for
};

// What the thunks of a module store by themselves.
enum thunk_form {
	THUNK_NOTHING,
	THUNK_BARE,    // a record
	THUNK_STAMPED, // a record and the counter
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

// Finds an area for all of the module's `calls`. Return: false if it must keep its hooks.
bool thunks_reserve(struct module *module);
void thunks_release(struct module *module);
// Makes the thunks, before any hook site jumps to them.
bool thunks_write(const struct module *module, enum thunk_form form);

// Where each kind of hook site's thunks call the library: see sources/hooks/x86_64_entry.S.
extern const void *const *thunk_entries;

// The hook site's return address, given the address in its thunk that the library returns to.
static inline uintptr_t thunk_resume_address(const uint8_t *in_thunk)
{
	const uint8_t *end = in_thunk + THUNK_NOP_SIZE + THUNK_JUMP_SIZE;
	int32_t distance;

	__builtin_memcpy(&distance, end - sizeof(distance), sizeof(distance));
	return (uintptr_t)(end + distance);
}
#endif
