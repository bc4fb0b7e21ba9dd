// What a module's binary holds, whether it ran or not: its traced functions and their basic blocks.
// Both are found by their calls of the hooks. A block reaches from one such call to the next,
// and has the lines in that range which control cannot miss once the block has begun.
// Addresses are those of the file.
#pragma once

#include "symbols/debug_file.h"

struct code_function {
	uint64_t address; // of its origin: see common/elf/symtab.h
	const char *symbol;
	const char *file; // or NULL
	uint32_t line;
	GArray *entries; // uint64_t: where it and its clones begin
};

struct code_line {
	uint64_t address;
	const char *file; // interned
	uint32_t line, column;
};

struct code_call {
	uint64_t address;
	const char *symbol; // NULL for a call through a register
	bool is_final;      // of exit(), longjmp() or the like, and its block cannot miss it
};

struct code_block {
	uint64_t hook;    // where its call of the hook is
	uint64_t address; // where that returns to: the address of its site
	const struct code_function *function;
	bool is_early; // a function's first block, recorded just before that function's enter
	const char *probe_file; // if it has no lines but those of a probe: see source_is_probe()
	uint32_t first_line, end_line; // in `lines`
	uint32_t first_call, end_call; // in `calls`
};

struct code {
	const char *path;     // of the module
	GPtrArray *functions; // struct code_function
	GArray *blocks;       // struct code_block, by address
	GArray *lines;        // struct code_line, by address; neighbours in a block differ in line
	GArray *calls;        // struct code_call, by address; none is of a hook
	struct symtab *symtab;
	GHashTable *by_address; // of the functions
	GStringChunk *strings;
};

// Whether @file is a header of librec. The way through an inline probe depends on the state of the
// ring, and is no part of the program. @file may be NULL.
bool source_is_probe(const char *file);

// Keeps the code of every module that it is asked for. @folders is as in run_options.
struct codes *codes_create(struct pool *pool, const char *const *folders);

// Return: NULL if the very build that was recorded is not to be found with its symbols.
const struct code *codes_find(struct codes *codes, const struct module *module);

// What a site's address stands for, or NULL. @code may be NULL too.
const struct code_function *code_function_at(const struct code *code, uint64_t address);
const struct code_block *code_block_at(const struct code *code, uint64_t address);
// The first block of the function that begins at @address.
const struct code_block *code_first_block(const struct code *code, uint64_t address);

static inline const struct code_line *code_line(const struct code *code, uint32_t index)
{
	return &g_array_index(code->lines, struct code_line, index);
}

static inline const struct code_call *code_call(const struct code *code, uint32_t index)
{
	return &g_array_index(code->calls, struct code_call, index);
}

// Where @block begins in the source, or NULL if the compiler has not said.
static inline const struct code_line *code_block_start(const struct code *code,
						       const struct code_block *block)
{
	return block && block->first_line < block->end_line ? code_line(code, block->first_line)
							    : NULL;
}
