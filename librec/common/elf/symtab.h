// The functions of an ELF file, by address and by name. Nothing here calls malloc.
//
// A compiler may split one function of the source into several symbols: clones such as
// f.constprop.0, and parts such as f.cold. One of them, the *origin*, stands for them all.
#pragma once

#include "common/elf/elf.h"

struct symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name; // offset in the strings
	uint32_t unit; // index in the table of the source file that a static belongs to; else 0
	uint32_t next; // position plus one of another whose name hashes alike
};

// All zeroes is an empty table.
struct symtab {
	struct text table, strings;
	struct symbol *symbols; // by address
	size_t count;
	uint32_t *buckets; // `count` of them, filled when a name is first looked up
	bool hashed;
	struct buffer memory;
};

// Reads the full symbol table or, from a stripped file, the exported symbols.
void symtab_init(struct symtab *symtab, const struct elf_file *elf);
void symtab_deinit(struct symtab *symtab);

// The symbol that covers @address, or NULL.
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
// The function called @name that other files can refer to, or NULL.
const struct symbol *symtab_find_global(struct symtab *symtab, struct text name);
const struct symbol *symtab_origin(struct symtab *symtab, const struct symbol *symbol);

// Without the suffixes that the compiler added.
struct text symtab_name(const struct symtab *symtab, const struct symbol *symbol);
// Such as f.part.0, if it is the rest of a function whose start was inlined. Else empty.
struct text symtab_part_name(const struct symtab *symtab, const struct symbol *symbol);
// The name, without its folder, of the source file of a static. Empty for any other function.
struct text symtab_unit(const struct symtab *symtab, const struct symbol *symbol);

// The end of @name from ".part." on, if it is a part that GCC split off a function. Else empty.
struct text symbol_part(struct text name);
