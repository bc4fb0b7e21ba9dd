// Debug sections, which may be compressed. Nothing here calls malloc.
#pragma once

#include "common/elf/elf.h"

// Return: the section's contents, in the file or else in the empty @room; or an empty text.
struct text debug_section(const struct elf_file *elf, const char *name, struct buffer *room);
