// The programs and shared objects that hooks have met. A module is *pinned* while it is known to be
// loaded: the program itself, and one that has announced itself. Any other may be unloaded unseen,
// so it is checked against the loader each time that it is found. One whose place another has
// taken is *retired*. None is ever freed, and one that is loaded again in its place is used again.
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

struct module {
	// Constant:
	struct module *next;
	uintptr_t start, size; // of the code; multiples of CELL_SIZE
	_Atomic uint32_t *cells;
	uintptr_t bias;
	struct text name, build_id;
	size_t build_id_offset; // from the segment headers
	const char *path;
	// Stored under the registry's lock:
	atomic_bool pinned, retired;
	struct hash_table functions;    // by their address in the file
	struct hash_table jump_targets; // by address
	struct hash_table basic_blocks; // by the return address of their hook
	// Under the lock:
	struct image image; // valid only while the module is loaded
	uintptr_t hooks[2]; // its own __fentry__ and __return__
	uint32_t id;        // in the registry, or 0 until it is needed
	bool file_read;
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

// Lock-free. Return: the known module whose code holds @address, or NULL.
struct module *module_find(uintptr_t address);
// The same among the pinned ones, without asking the loader.
struct module *module_find_pinned(uintptr_t address);

// The rest need the registry's lock.

// Return: @size zeroed bytes that are never freed, or NULL.
void *code_alloc(size_t size);

// Like module_find(), but adds the module if it is new.
struct module *module_get(uintptr_t address);
// All that have been added, linked by `next`.
struct module *module_list(void);
uint32_t module_id(struct module *module);
// Fills `elf` and `symtab`, which stay empty if the file is gone. The module must be loaded.
void module_read_file(struct module *module);
