// An array that takes its memory as it is used, and whose items never move. All zeroes is an empty
// one. These are lock-free, and leave errno alone.
#pragma once

#include <stdatomic.h>

#include "common/base/bytes.h"

// Part N holds SPARSE_FIRST << N items.
#define SPARSE_FIRST 16
#define SPARSE_PARTS 28

struct sparse {
	char *_Atomic parts[SPARSE_PARTS];
	bool wiped_by_fork; // a child finds all items zero
};

static inline unsigned sparse_part(uint32_t index)
{
	return (unsigned)(31 - __builtin_clz(index / SPARSE_FIRST + 1));
}

// Return: item @index, or NULL if it has no memory yet.
static inline void *sparse_find(const struct sparse *array, uint32_t index, size_t item_size)
{
	unsigned number = sparse_part(index);
	// ORDER(sparse_find:A), pairs with sparse_get:A.
	char *part = atomic_load_explicit(&array->parts[number], memory_order_acquire);

	return part ? part + (index + SPARSE_FIRST - (SPARSE_FIRST << number)) * item_size : NULL;
}

// Return: item @index, which is all zeroes at first; or NULL if out of memory.
void *sparse_get(struct sparse *array, uint32_t index, size_t item_size);
void sparse_deinit(struct sparse *array, size_t item_size);
