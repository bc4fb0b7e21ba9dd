// The programs and shared objects that hooks have met. A module is *pinned* while it is known to be
// loaded: the program itself, one that has announced itself, and all while the loader is diverted.
// Any other may be unloaded unseen, so it is checked against the loader each time that it is found.
// One that is found to be gone is *retired*, and gives back its mappings. If its file is loaded
// again, anywhere, it is used again.
#pragma once

#include <stdatomic.h>

#include "code/cell.h"
#include "code/lines.h"
#include "common/base/hash.h"
#include "common/elf/loader.h"

// A module's shadow has one part for each, with a cell for every CELL_SIZE bytes of its code.
enum cell_part {
	CELLS_BY_RETURN_ADDRESS, // for GCC's hooks on x86-64
	CELLS_ENTER,             // for the portable hooks, by the function's address
	CELLS_EXIT,
	CELL_PARTS,
};

// An odd one is an exit.
enum hook_kind {
	HOOK_ENTER, // GCC's, on x86-64
	HOOK_EXIT,
	HOOK_PORTABLE_ENTER,
	HOOK_PORTABLE_EXIT,
	HOOK_KINDS,
};

// On x86-64, a call and the `test` of the same size that it becomes while it is off.
#define OP_CALL 0xe8
#define OP_JUMP 0xe9
#define OP_TEST_EAX 0xa9
#define OP_INDIRECT 0xff
#define OP_TEST_MEMORY 0x85

// A call that one byte can switch off.
struct call_switch {
	uint8_t *byte;
	uint8_t on, off;
	uintptr_t target;
};

// A call of one of the module's own hooks, found when it was loaded.
struct listed_call {
	uint32_t offset; // from the module's `start`
	uint8_t size;
	uint8_t hook;      // enum hook_kind
	uint32_t function; // in trampolines: as in struct plan_site
};

struct module {
	// Constant:
	struct module *next;
	struct module *origin; // if this holds only trampolines: see patch/trampoline.h
	uintptr_t size;        // of the code; like `start` a multiple of CELL_SIZE
	struct text name, build_id;
	size_t build_id_offset; // from the segment headers
	uint32_t code_crc;      // if it has no build id
	const char *path;

	// Stored while it is retired:
	uintptr_t start, bias;
	_Atomic uint32_t *cells;

	// Stored by its first constructor and its last destructor:
	struct rec_return_stubs_ *_Atomic return_stubs;

	// Stored under the registry's lock, or by module_close():
	atomic_bool pinned;
	atomic_bool is_closed; // it has said that it is about to be unloaded

	// Stored under the lock:
	atomic_bool retired;
	struct hash_table functions;    // by their address in the file
	struct hash_table hook_sites;   // by their cell's place in the shadow
	struct hash_table jump_targets; // by their offset from `start`
	struct hash_table basic_blocks; // likewise, of their hook's return address

	// Under the lock:
	struct image image;          // valid only while the module is loaded
	uintptr_t hooks[HOOK_KINDS]; // its own, or 0
	bool follows_abi;            // no call of its functions keeps a value in a scratch register
	struct buffer calls;         // of struct listed_call
	bool is_off;                 // all of those are
	struct thunk_area *thunks;   // one for each of them, or NULL
	uintptr_t thunks_start, thunks_size;
	const struct module_loads *loads; // of the plan that is in use, or NULL
	bool has_trampolines;             // likewise
	struct function *function_list;
	uint32_t id; // in the registry, or 0 until it is needed
	bool file_read;
	bool pinned_by_loader; // which tells of its changes: see sources/planned/instrument.h
	uint64_t asked_in;     // the instrumenting that has asked for its plan
	uint64_t told_in[2];   // the recordings that know that it lacks lines, and symbols
	struct elf_file elf;
	struct symtab symtab;
	struct lines lines;
};

// The program itself, once it is known.
extern struct module *_Atomic module_of_program;

static inline _Atomic uint32_t *module_cell(const struct module *module, enum cell_part part,
					    uintptr_t address)
{
	return &module->cells[(part * module->size + address - module->start) / CELL_SIZE];
}

static inline size_t module_call_count(const struct module *module)
{
	return module->calls.size / sizeof(struct listed_call);
}

static inline const struct listed_call *module_call(const struct module *module, size_t index)
{
	return (const struct listed_call *)(const void *)module->calls.data + index;
}

static inline uint8_t *module_call_end(const struct module *module, const struct listed_call *call)
{
	return (uint8_t *)module->start + call->offset + call->size;
}

static inline bool module_holds_code(const struct module *module, uintptr_t address)
{
	return address - module->start < module->size;
}

static inline bool module_has_thunk_at(const struct module *module, uintptr_t address)
{
	return address - module->thunks_start < module->thunks_size;
}

// Which of the module's hooks is at @address, or HOOK_KINDS.
static inline enum hook_kind module_hook_at(const struct module *module, uintptr_t address)
{
	enum hook_kind kind = 0;

	while (kind < HOOK_KINDS && (!address || module->hooks[kind] != address))
		kind++;
	return kind;
}

// Lock-free. Return: the known module whose code holds @address, or NULL.
struct module *module_find(uintptr_t address);
// The same, for a hook: the loader, which may be asked, uses vector registers.
struct module *module_find_saving(uintptr_t address);
// The same among the pinned ones, without asking the loader.
struct module *module_find_pinned(uintptr_t address);
// Closes those that are `pinned_by_loader`, and gone. Only the loader's lock is needed.
void modules_close_unloaded(void);
// Lock-free. @module may be unloaded from now on, so nothing more is written to its code.
void module_close(struct module *module);

// The rest need the registry's lock.

// Return: @size zeroed bytes that are never freed, or NULL.
void *code_alloc(size_t size);

// Like module_find(), but adds the module if it is new.
struct module *module_get(uintptr_t address);
// Like module_get(), for a module that has only now been loaded.
struct module *module_get_new(uintptr_t address);
// Like module_get(), for an @image that the loader may have yet to finish loading.
struct module *module_get_loaded(const struct image *image);
// Return: a retired module for trampolines of @origin, or NULL. It is retired whenever that is.
struct module *module_add_trampolines(struct module *origin);
// Puts a retired module to use, where @image lies. Return: false if out of memory.
bool module_place(struct module *module, const struct image *image);
// The call in a module of trampolines that returns to @address, or NULL.
const struct listed_call *module_call_before(const struct module *module, uintptr_t address);
void module_retire(struct module *module);
void modules_retire_unloaded(void);
// Is told of each module as it is retired.
extern void (*module_on_retire)(struct module *module);
// All that have been added, linked by `next`.
struct module *module_list(void);
uint32_t module_id(struct module *module);
// Fills `elf` and `symtab`, which stay empty if the file is gone. The module must be loaded.
void module_read_file(struct module *module);
