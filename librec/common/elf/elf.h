// Reading a 64-bit little-endian ELF file that may be damaged: whatever is out of bounds reads as
// absent. Nothing here calls malloc, and texts point into the file.
#pragma once

#include <elf.h>

#include "common/base/bytes.h"

struct elf_file {
	struct text bytes;
	struct text sections, segments; // the headers
	struct text section_names;
};

// Returns false, and leaves @elf as a file with nothing in it, if @bytes is no such file.
bool elf_file_init(struct elf_file *elf, struct text bytes);

// Copies element @index of the array in @table to @item. Returns false past the end.
bool table_get(struct text table, uint64_t index, void *item, size_t item_size);

// The terminated string at @offset of @strings, without its terminator.
struct text string_at(struct text strings, uint64_t offset);

// The contents of the section called @name. @linked, unless NULL, gets the index of its partner.
struct text elf_file_section(const struct elf_file *elf, const char *name, uint32_t *linked);
struct text elf_file_section_at(const struct elf_file *elf, uint32_t index);
// Those two find no compressed section. This gives one as it is stored, after its @head.
struct text elf_file_compressed_section(const struct elf_file *elf, const char *name,
					Elf64_Chdr *head);

struct text elf_file_build_id(const struct elf_file *elf);
// The build id among @notes, the contents of @segment.
struct text elf_notes_build_id(struct text notes, const Elf64_Phdr *segment);

// The function whose address the loader stores at @slot, at once or when it is first called.
struct text elf_file_import(const struct elf_file *elf, uint64_t slot);
// The function of another file that has the linker's stub at @address for its address.
struct text elf_file_import_at(const struct elf_file *elf, uint64_t address);
