#include "code/table.h"

#include <stdatomic.h>

#define BUCKET_BITS 17

static const struct table_item *_Atomic buckets[1 << BUCKET_BITS];

// Neighbouring keys share a page of buckets, so that a small program touches few.
static size_t bucket_of(const void *owner, uint64_t key)
{
	uint64_t place = ((uintptr_t)owner + key) >> 2;

	return ((place >> 14) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS) ^ (place >> 3 & 2047));
}

void *table_find(const void *owner, uint64_t key)
{
	// ORDER(table_find:A), pairs with table_insert:A. Whoever finds an item sees its contents.
	const struct table_item *item =
		atomic_load_explicit(&buckets[bucket_of(owner, key)], memory_order_acquire);

	while (item && (item->owner != owner || item->key != key))
		item = item->next;
	return (void *)item;
}

void table_insert(struct table_item *item, const void *owner, uint64_t key)
{
	size_t bucket = bucket_of(owner, key);

	// Relaxed: only the holder of the lock stores.
	item->next = atomic_load_explicit(&buckets[bucket], memory_order_relaxed);
	item->owner = owner;
	item->key = key;
	// ORDER(table_insert:A), pairs with table_find:A.
	atomic_store_explicit(&buckets[bucket], item, memory_order_release);
}

void *table_alloc(size_t size)
{
	static struct arena arena;

	return arena_alloc(&arena, size);
}
