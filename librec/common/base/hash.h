// A hash table that one thread at a time adds to, and that any thread or signal handler reads with
// no lock. Nothing is ever taken out. All zeroes is an empty table.
//
// Ordering:
//	hash_insert:A  hash_find:A   an item, or a whole new array, before the pointer to it
#pragma once

#include <stdatomic.h>

#include "common/base/bytes.h"

struct hash_slots {
	size_t mask;
	struct {
		_Atomic uint64_t key; // 0 if the slot is free
		void *_Atomic item;
	} slots[];
};

struct hash_table {
	struct hash_slots *_Atomic slots;
	size_t count;
};

// Return: the item with @key, or NULL. It touches no vector register.
void *hash_find(const struct hash_table *table, uint64_t key);
// Makes sure that the next hash_insert() succeeds. Return: false if out of memory.
bool hash_reserve(struct hash_table *table);
// Adds @item, or replaces the one with @key, which is not 0. Return: false if out of memory.
bool hash_insert(struct hash_table *table, uint64_t key, void *item);
