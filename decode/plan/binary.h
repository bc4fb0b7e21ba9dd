// An ELF file of x86-64 as the loader sees it: its bytes by address, and its relocations.
#pragma once

#include <glib.h>

#include "common/elf/elf.h"

#define BINARY_LOADS_MAX 32

// A stretch of addresses, with the bytes that the file has for it.
struct stretch {
	uint32_t address;
	struct text bytes;
};

struct binary {
	struct elf_file elf;
	struct stretch loads[BINARY_LOADS_MAX], code[BINARY_LOADS_MAX]; // by address
	size_t load_count, code_count;
	size_t code_size; // of all of it
	uint32_t end;     // of the highest segment
	bool is_fixed;    // it is loaded at its own addresses, so its pointers have no relocations
	uint64_t entry, unwind_head;
	struct text symbols, strings; // the dynamic ones, to the end of their segment
	struct text relocations, plt_relocations, packed_relocations;
};

// Return: NULL, or why @file cannot be traced.
const char *binary_init(struct binary *binary, struct text file);

// The bytes from @address to the end of its segment.
struct text binary_bytes(const struct binary *binary, uint64_t address);
bool binary_has_code_at(const struct binary *binary, uint64_t address);
// The loaded section called @name. It is empty if there is none.
struct stretch binary_section(const struct binary *binary, const char *name);

// Counts through the relocations of the PLT and all others, except the packed ones.
bool binary_relocation(const struct binary *binary, size_t index, Elf64_Rela *relocation);
// Appends to @addresses, of uint32_t, the addresses of code that relocations store.
void binary_list_pointers(const struct binary *binary, GArray *addresses);

// Like string_at(), but a name of absurd length reads as none.
struct text binary_name_at(struct text strings, uint64_t offset);

static inline bool stretch_holds(struct stretch stretch, uint64_t address)
{
	return address - stretch.address < stretch.bytes.size;
}
