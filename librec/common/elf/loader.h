// What the dynamic loader has mapped. Nothing here calls malloc or waits for a constructor, and
// only loader_open_file() may change the upper half of a vector register.
#pragma once

#include <limits.h>

#include "common/elf/elf.h"

// A program or shared object in memory. Its pointers last as long as it stays loaded.
struct image {
	uintptr_t bias; // an address in the file plus this is the one in memory
	const Elf64_Phdr *segments;
	size_t segment_count;
	const char *name; // as it was loaded; empty for the program itself
	bool is_program;
};

struct dl_phdr_info;
struct image image_of(const struct dl_phdr_info *info);

bool loader_find(uintptr_t address, struct image *image);
// Quicker than that for an address in no image, and takes no lock. Return: false only for such a
// one.
bool loader_may_hold(uintptr_t address);
// Whether this code is in the program's namespace, and not in one that dlmopen() made. Takes the
// loader's lock.
bool loader_is_beside_program(void);

// The loaded segment that holds @address, or NULL.
const Elf64_Phdr *image_segment(const struct image *image, uintptr_t address);
// The readable bytes from @address to the end of its segment.
struct text image_bytes(const struct image *image, uintptr_t address);
struct text image_build_id(const struct image *image);
void image_path(const struct image *image, char path[PATH_MAX]);

// Where the function or part of one that holds @address begins, by the unwind tables; or 0.
uintptr_t image_function_start(const struct image *image, uintptr_t address);

// Maps the file of @image, if the one at @path is still the one that was loaded.
bool loader_open_file(struct elf_file *elf, const struct image *image, const char *path);
void loader_close_file(struct elf_file *elf);
// Likewise, but only opens it. Return: the descriptor, or -1.
int loader_open(const struct image *image, const char *path);
