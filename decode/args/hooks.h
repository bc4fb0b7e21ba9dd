// Tells the hooks of a rebuilt function apart. GCC's come first in it, and see its arguments. The
// portable ones, which Clang has, are *late*: they run after the prologue, and before the epilogue.
#pragma once

#include "common/elf/symtab.h"

// The address of the module's portable hook for enters, or 0 if it is stripped.
uint64_t hooks_find_portable(const struct symtab *symtab);
bool hooks_are_late(const struct elf_file *elf, const Elf64_Sym *function, uint64_t portable_hook);
