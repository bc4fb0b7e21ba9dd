// The modules that another process has loaded: their symbols, and its stacks by their unwind
// tables.
#pragma once

#include "attach/process.h"
#include "attach/tracee.h"
#include "common/base/bytes.h"

#define LIBC_NAME "libc.so.6"
#define LOADER_NAME "ld-linux-x86-64.so.2"
#define LIBREC_NAME "librec.so"

struct loaded {
	char *path;
	uint64_t start, end;
	uint64_t code, code_size; // its first executable segment
	bool is_program;
	bool allocates; // it has a malloc() of its own
	struct Dwfl_Module *handle;
};

struct stack_frame {
	uint64_t pc, sp;
	bool is_exact; // and no return address: it is innermost, or next to a signal's frame
};

struct modules *modules_create(const struct process *process);
void modules_destroy(struct modules *modules);
// Catches up with the process. What the functions below have returned is then void.
void modules_update(struct modules *modules);
// Of struct loaded.
const GArray *modules_list(const struct modules *modules);
// The one whose file's name begins with @name, or NULL.
const struct loaded *modules_named(const struct modules *modules, const char *name);
const struct loaded *modules_at(const struct modules *modules, uint64_t address);
const struct loaded *modules_program(const struct modules *modules);

// Of struct stack_frame, innermost first, as far as the tables lead. The caller frees it.
GArray *modules_unwind(struct modules *modules, const struct tracee *tracee);

bool loaded_is(const struct loaded *module, const char *name);
// The address of the function @name in @module, or 0. @module may be NULL.
uint64_t loaded_function(const struct loaded *module, const char *name);
// The symbol that covers @address, or an empty string.
const char *loaded_name_at(const struct loaded *module, uint64_t address);
// Whether its section called @section has @text in it.
bool loaded_mentions(const struct loaded *module, const char *section, const char *text);
