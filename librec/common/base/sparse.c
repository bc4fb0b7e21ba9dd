#include "common/base/sparse.h"

#include <errno.h>
#include <sys/mman.h>

void *sparse_get(struct sparse *array, uint32_t index, size_t item_size)
{
	unsigned number = sparse_part(index);
	size_t size = (item_size * SPARSE_FIRST) << number;

	if (!atomic_load(&array->parts[number])) {
		int saved_errno = errno;
		char *part = pages_alloc(size);

		if (part && array->wiped_by_fork)
			madvise(part, size, MADV_WIPEONFORK);
		// ORDER(sparse_get:A), pairs with sparse_find:A.
		if (!atomic_compare_exchange_strong(&array->parts[number], &(char *){ NULL }, part))
			pages_free(part, size);
		errno = saved_errno;
	}
	return sparse_find(array, index, item_size);
}

void sparse_deinit(struct sparse *array, size_t item_size)
{
	for (unsigned number = 0; number < SPARSE_PARTS; number++)
		pages_free(atomic_exchange(&array->parts[number], NULL), (item_size * SPARSE_FIRST)
										 << number);
}
