#include "common/base/hash.h"

#define SLOTS_MIN 128

// Return: whether @key is new.
static bool put(struct hash_slots *all, uint64_t key, void *item)
{
	uint64_t found;
	size_t at = hash_slot(all, key, &found);

	// ORDER(hash_insert:A), pairs with hash_find:A. Both stores.
	atomic_store_explicit(&all->slots[at].item, item, memory_order_release);
	atomic_store_explicit(&all->slots[at].key, key, memory_order_release);
	return !found;
}

// An outgrown array stays, since a reader may be in it. Together they are smaller than the last.
bool hash_reserve(struct hash_table *table)
{
	struct hash_slots *old = table->slots;

	if (old && table->count < old->mask / 2)
		return true;

	size_t count = old ? 2 * (old->mask + 1) : SLOTS_MIN;
	struct hash_slots *grown = pages_alloc(sizeof(*grown) + count * sizeof(grown->slots[0]));

	if (!grown)
		return false;
	grown->mask = count - 1;
	grown->shift = (size_t)__builtin_clzl(grown->mask);
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slots[i].key)
			put(grown, old->slots[i].key, old->slots[i].item);
	// ORDER(hash_insert:A), pairs with hash_find:A.
	atomic_store_explicit(&table->slots, grown, memory_order_release);
	return true;
}

bool hash_insert(struct hash_table *table, uint64_t key, void *item)
{
	if (!hash_reserve(table))
		return false;
	table->count += put(table->slots, key, item);
	return true;
}

void hash_forget_items(struct hash_table *table)
{
	struct hash_slots *all = table->slots;

	for (size_t i = 0; all && i <= all->mask; i++)
		all->slots[i].item = NULL;
}
