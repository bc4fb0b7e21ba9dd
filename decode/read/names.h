#pragma once

#include "base/pool.h"
#include "common/elf/symtab.h"
#include "read/run.h"

// Gives every site of @run its name, and fills run->names.
void names_assign(struct run *run, const struct run_options *options);

// Whether @trace has gained sites or changes that names_assign() has not seen.
bool names_are_due(const struct trace *trace);

// Spells the names of two runs as if they were of one, so that none reads like a different one in
// the other. @second then holds the texts of both, and must be closed last.
void names_align(struct run *first, struct run *second);

// A name for a function that is in no run. It has no `spelling` yet.
struct name name_of_symbol(const char *symbol, bool full_names, GStringChunk *strings);

// Adds to @names one for each function that @symtab defines or imports. They can be matched.
void names_add_symbols(GPtrArray *names, const struct symtab *symtab, struct pool *pool);

// The `key` of @name, whose kind and symbol are set. It may be kept in @strings.
const char *name_key(const struct name *name, GStringChunk *strings);
