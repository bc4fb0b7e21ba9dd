// Sections that are compressed with zstd, which not every libdw can read.
#pragma once

#include "common/elf/elf.h"

// Return: a nameless copy of @elf in which they are unpacked, or -1 if it has none or that fails.
int elf_open_unpacked(const struct elf_file *elf);
