// A hash table that one thread at a time adds to, and that any thread or signal handler reads with
// no lock. Nothing is ever taken out. All zeroes is an empty table.
//
// Ordering:
//	hash_insert:A  hash_find:A   an item, or a whole new array, before the pointer to it
#pragma once

#include <stdatomic.h>

#include "common/base/bytes.h"

struct hash_slots {
	size_t mask, shift;
	struct {
		_Atomic uint64_t key; // 0 if the slot is free
		void *_Atomic item;
	} slots[];
};

struct hash_table {
	struct hash_slots *_Atomic slots;
	size_t count;
};

// The slot that holds @key, or the free one where it belongs.
static inline size_t hash_slot(const struct hash_slots *all, uint64_t key, uint64_t *found)
{
	size_t at = key * 0x9e3779b97f4a7c15 >> all->shift;

	// ORDER(hash_find:A), pairs with hash_insert:A.
	while ((*found = atomic_load_explicit(&all->slots[at].key, memory_order_acquire)) &&
	       *found != key)
		at = (at + 1) & all->mask;
	return at;
}

// Return: the item with @key, or NULL. It touches no vector register.
static inline void *hash_find(const struct hash_table *table, uint64_t key)
{
	// ORDER(hash_find:A), pairs with hash_insert:A. Both loads.
	const struct hash_slots *all = atomic_load_explicit(&table->slots, memory_order_acquire);
	uint64_t found = 0;
	size_t at = all ? hash_slot(all, key, &found) : 0;

	return found ? atomic_load_explicit(&all->slots[at].item, memory_order_acquire) : NULL;
}

// Makes sure that the next hash_insert() succeeds. Return: false if out of memory.
bool hash_reserve(struct hash_table *table);
// Makes every item NULL, as if its key were absent.
void hash_forget_items(struct hash_table *table);
// Adds @item, or replaces the one with @key, which is not 0. Return: false if out of memory.
bool hash_insert(struct hash_table *table, uint64_t key, void *item);
