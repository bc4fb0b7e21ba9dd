// Memory for what the hooks learn, which is never freed, and one hash table over all of it.
#pragma once

#include "common/base/bytes.h"

// The first member of whatever is in the table.
struct table_item {
	const struct table_item *next;
	const void *owner;
	uint64_t key;
};

// Lock-free, and touches no vector register. Return: the newest item with both, or NULL.
void *table_find(const void *owner, uint64_t key);

// These need the registry's lock.

// Return: @size zeroed bytes, or NULL.
void *table_alloc(size_t size);
// Publishes @item, with all that was stored in it before.
void table_insert(struct table_item *item, const void *owner, uint64_t key);
