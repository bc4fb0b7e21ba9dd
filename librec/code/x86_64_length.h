// Where x86-64 instructions begin and end. The library must check that the bytes which look like a
// call of a hook are one, and it cannot ask Zydis: that is too slow for every start of a program,
// and has no static archive to put in librec.a. tests/unit/x86_64.c compares the two.
#pragma once

#include "common/base/bytes.h"

// The size of the instruction at the start of @code. Bytes that are none get some size too.
size_t x86_length(struct text code);
// Whether an instruction begins at @offset of @code. One is known to begin at @known, not after it.
bool x86_is_boundary(struct text code, size_t known, size_t offset);
