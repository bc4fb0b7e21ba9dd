// From an address to a file and line, through libdw.
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct source_line {
	char *file; // to g_free(); NULL if unknown
	uint32_t line;
};

// Takes over @fd. A file without debug information opens too, and knows no line. So does -1.
struct dwarf_lines *dwarf_lines_open(int fd);
void dwarf_lines_close(struct dwarf_lines *lines);

// The line of the instruction at @address or, with @of_definition, of the function that holds it.
struct source_line dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
				    bool of_definition);

// The function that holds @address, or NULL.
Dwarf_Die *dwarf_lines_function(struct dwarf_lines *lines, uint64_t address);

struct line_row {
	uint64_t address;
	const char *file;      // interned
	uint32_t line, column; // 0 if there is none
	bool is_statement;
};

// Every struct line_row of the file, by address. The caller frees the array.
GArray *dwarf_lines_rows(struct dwarf_lines *lines);
