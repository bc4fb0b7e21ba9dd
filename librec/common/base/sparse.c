#include "common/base/sparse.h"

#include <errno.h>

void *sparse_get(struct sparse *array, uint32_t index, size_t item_size)
{
	unsigned number = sparse_part(index);
	size_t size = (item_size * SPARSE_FIRST) << number;

	if (!atomic_load(&array->parts[number])) {
		int saved_errno = errno;
		char *part = pages_alloc(size);

		// ORDER(sparse_get:A), pairs with sparse_find:A.
		if (!atomic_compare_exchange_strong(&array->parts[number], &(char *){ NULL }, part))
			pages_free(part, size);
		errno = saved_errno;
	}
	return sparse_find(array, index, item_size);
}
