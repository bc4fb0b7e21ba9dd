// The whole name of a Rust function, and of a C++ one for the filter rules that spell out
// parameters or template arguments. libiberty does this without malloc, but with up to megabytes of
// stack, so it runs on a stack of its own.
#pragma once

#include "common/base/bytes.h"

// Appends the name. Needs the registry's lock. Return: false if @symbol cannot be demangled, or is
// Rust's and has letters outside ASCII in Punycode.
bool demangle_full(struct buffer *out, struct text symbol);
