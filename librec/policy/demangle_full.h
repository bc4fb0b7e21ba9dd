// The whole name of a C++ function, for the filter rules that spell out parameters or template
// arguments. libiberty does this without malloc, but with up to megabytes of stack, so it runs on a
// stack of its own.
#pragma once

#include "common/base/bytes.h"

// Appends the name. Needs the registry's lock. Return: false if @symbol cannot be demangled.
bool demangle_full(struct buffer *out, struct text symbol);
