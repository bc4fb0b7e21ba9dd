// The functions of a module that was not rebuilt. It has no calls of hooks to find them by, and a
// trace lists only the skipped ones, so the planner goes over the binary again.
#pragma once

#include "read/run.h"
#include "symbols/debug_file.h"

// Return: the addresses (uint64_t) of the functions that @plan traces, which the caller frees; or
// NULL if the build that was recorded is not to be found.
GArray *planned_addresses(struct debug_files *files, const struct module_plan *plan);

// A function of the source, to which its parts and clones belong. The strings are interned.
struct planned_function {
	const char *symbol; // or else from offset_text()
	const char *file;   // or NULL
	uint32_t line;
};

struct planned_function planned_function_at(struct debug_files *files, const struct module *module,
					    uint64_t address);
