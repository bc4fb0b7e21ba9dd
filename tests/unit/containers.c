#include <criterion/criterion.h>

#include "common/base/hash.h"
#include "common/base/sparse.h"

#define COUNT 100000

Test(containers, a_hash_table_keeps_every_item_as_it_grows)
{
	static char items[COUNT];
	struct hash_table table = { NULL };
	size_t found = 0;

	for (uint64_t i = 0; i < COUNT; i++)
		hash_insert(&table, 4096 * (i + 1), &items[i]);
	hash_insert(&table, 4096, &items[1]);
	for (uint64_t i = 0; i < COUNT; i++)
		found += hash_find(&table, 4096 * (i + 1)) == &items[i ? i : 1] &&
			 !hash_find(&table, 4096 * i + 1);
	cr_assert(found == COUNT && table.count == COUNT);
}

Test(containers, a_sparse_array_has_a_place_of_its_own_for_each_index)
{
	struct sparse array = { { NULL } };
	size_t found = 0;

	for (uint32_t i = 0; i < COUNT; i++)
		*(uint32_t *)sparse_get(&array, i, sizeof(i)) += i;
	for (uint32_t i = 0; i < COUNT; i++)
		found += *(uint32_t *)sparse_find(&array, i, sizeof(i)) == i;
	cr_assert(found == COUNT && !sparse_find(&array, INT32_MAX, sizeof(uint32_t)));
}
