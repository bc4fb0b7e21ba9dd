// A file on this machine that describes a recorded module: the module itself, or its debug file.
#pragma once

#include "base/pool.h"
#include "common/elf/symtab.h"
#include "symbols/dwarf_lines.h"
#include "symbols/module.h"

// Knows where to look, and keeps the files that it has opened. @folders is as in run_options.
struct debug_files *debug_files_create(struct pool *pool, const char *const *folders);

/**
 * debug_files_find() - The best file for @module, or NULL. It has the module's build id. For a
 * module without one, it is the file at its path, if that is no newer than the trace.
 * @module may be NULL. If no file here has its symbols, it asks debuginfod, where that is set up.
 */
struct debug_file *debug_files_find(struct debug_files *files, const struct module *module);

// The modules for which debuginfod was asked in vain.
struct fetch_failure {
	unsigned count;
	const char *path; // of the first
	int error;        // of the last, from debuginfod_fetch()
};

struct fetch_failure debug_files_failure(const struct debug_files *files);

// The symbol, to g_free(), of the function that holds *@address, or NULL. Stores where its origin
// begins: see common/elf/symtab.h. With @parts_apart, f.part.0 is a function of its own.
char *debug_file_function(struct debug_file *file, uint64_t *address, bool parts_apart);

// The ELF file at @path, whatever its build, or NULL. Closing NULL does nothing.
struct debug_file *debug_file_open(const char *path);
void debug_file_close(void *pointer);

const struct elf_file *debug_file_elf(const struct debug_file *file);
struct symtab *debug_file_symtab(struct debug_file *file);
struct dwarf_lines *debug_file_lines(struct debug_file *file);
