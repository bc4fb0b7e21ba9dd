#include "common/base/hash.h"

#define SLOTS_MIN 128

// The slot that holds @key, or the free one where it belongs.
static size_t slot_of(const struct hash_slots *all, uint64_t key, uint64_t *found)
{
	size_t at = mix_u64(key) & all->mask;

	// ORDER(hash_find:A), pairs with hash_insert:A.
	while ((*found = atomic_load_explicit(&all->slots[at].key, memory_order_acquire)) &&
	       *found != key)
		at = (at + 1) & all->mask;
	return at;
}

void *hash_find(const struct hash_table *table, uint64_t key)
{
	// ORDER(hash_find:A), pairs with hash_insert:A. Both loads.
	const struct hash_slots *all = atomic_load_explicit(&table->slots, memory_order_acquire);
	uint64_t found = 0;
	size_t at = all ? slot_of(all, key, &found) : 0;

	return found ? atomic_load_explicit(&all->slots[at].item, memory_order_acquire) : NULL;
}

// Return: whether @key is new.
static bool put(struct hash_slots *all, uint64_t key, void *item)
{
	uint64_t found;
	size_t at = slot_of(all, key, &found);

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
