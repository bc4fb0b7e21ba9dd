// What the library and rectrace must agree on about Rust's names. libiberty demangles them.
#pragma once

#include "common/base/bytes.h"

// Whether @symbol is mangled in one of Rust's two ways: "_ZN...17h<hash>E", or "_R...".
bool rust_is_symbol(struct text symbol);

// Appends the demangled @name without generic arguments: "<Vec as Drop>::drop".
void rust_put_short(struct buffer *out, struct text name);
