// A hash table of entries that begin with their key, a pair of numbers.
#pragma once

#include <glib.h>
#include <stdint.h>

struct pair {
	uint64_t scope; // such as the index of a trace or a name
	uint64_t id;    // within that scope
};

// @destroy frees an entry, and may be NULL.
GHashTable *pairs_create(GDestroyNotify destroy);

// Return: the entry, or NULL.
static inline void *pairs_find(GHashTable *pairs, uint64_t scope, uint64_t id)
{
	return g_hash_table_lookup(pairs, &(struct pair){ scope, id });
}

// Return: the entry. If there was none, it is @size new bytes, which are zero after the key.
void *pairs_get(GHashTable *pairs, uint64_t scope, uint64_t id, size_t size);
