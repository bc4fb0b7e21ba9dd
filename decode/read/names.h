#pragma once

#include "read/run.h"

// Gives every site of @run its name, and fills run->names.
void names_assign(struct run *run, const struct run_options *options);

// Whether @trace has gained sites or changes that names_assign() has not seen.
bool names_are_due(const struct trace *trace);

// The `key` of @name, whose kind and symbol are set. It may be kept in @strings.
const char *name_key(const struct name *name, GStringChunk *strings);
