// Follows C++ symbols by their grammar, with little stack and no malloc.
#pragma once

#include "common/base/bytes.h"

// Each is named by its steps: see common/elf/mangling_grammar.h.
#define MANGLED_ARGUMENTS "A"  // of a template, if there are any
#define MANGLED_PARAMETERS "p" // of a function
#define MANGLED_LAMBDA "L"     // its parameters, and their E
#define MANGLED_SUBSTITUTION "s"

// Steps over @part, or fails @cur.
void mangling_skip(struct cursor *cur, const char *part);

/**
 * mangling_simplify() - The symbol that a compiler before Clang 18 would have made.
 * @room: holds the result. It must be empty.
 *
 * libiberty cannot read constraints, nor the kinds of template parameters. They are left out.
 *
 * Return: a text that is terminated; or @symbol, if that has none of them or cannot be followed.
 */
struct text mangling_simplify(struct text symbol, struct buffer *room);
