// The source file of each function, from .debug_line (DWARF 2 to 5), for `file:` rules.
#pragma once

#include "common/elf/symtab.h"

// All zeroes is a table that has not been read.
struct lines {
	bool read, is_missing;
	struct buffer files; // for each symbol, its offset in `paths` as a uint32_t; 0 if unknown
	struct buffer paths; // terminated strings
};

// Reads the table on first use. Return: the path, valid until lines_deinit(), or an empty text.
struct text lines_file(struct lines *lines, const struct elf_file *elf, const struct symtab *symtab,
		       const struct symbol *symbol);
void lines_deinit(struct lines *lines);
