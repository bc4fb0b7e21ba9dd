// The short name of a C++ function, for filters. It needs little stack and no malloc: a hook may be
// running inside the program's allocator, or in a signal handler.
#pragma once

#include "common/base/bytes.h"

/**
 * demangle_short() - Append "ns::Class::method", without parameters or template arguments.
 * Return: false if @symbol is not a mangled name, or is one that this cannot follow.
 */
bool demangle_short(struct buffer *out, struct text symbol);
