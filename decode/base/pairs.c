#include "base/pairs.h"

static unsigned pair_hash(const void *entry)
{
	const struct pair *key = entry;

	return (unsigned)((key->id * 0x9e3779b97f4a7c15 >> 32) + key->scope * 0x85ebca6b);
}

static int pair_equal(const void *a, const void *b)
{
	const struct pair *left = a, *right = b;

	return left->id == right->id && left->scope == right->scope;
}

GHashTable *pairs_create(GDestroyNotify destroy)
{
	return g_hash_table_new_full(pair_hash, pair_equal, destroy, NULL);
}

void *pairs_get(GHashTable *pairs, uint64_t scope, uint64_t id, size_t size)
{
	struct pair *entry = pairs_find(pairs, scope, id);

	if (!entry) {
		entry = g_malloc0(size);
		*entry = (struct pair){ scope, id };
		g_hash_table_add(pairs, entry);
	}
	return entry;
}
