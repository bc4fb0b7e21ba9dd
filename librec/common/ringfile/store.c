#include "common/ringfile/store.h"

#include "common/format/block.h"

// A copy is taken from the tail on and is faster than compression, so it is hardly ever overtaken.
#define COPY_TRIES 8

void store_read(struct text circle, uint64_t pos, size_t size, void *to)
{
	struct text first = store_piece(circle, pos, pos + size);

	memcpy(to, first.data, first.size);
	memcpy((char *)to + first.size, circle.data, size - first.size);
}

uint64_t store_block_size(struct text circle, uint64_t pos)
{
	char header[BLOCK_HEADER_SIZE];
	struct block block;

	store_read(circle, pos, sizeof(header), header);
	return block_peek((struct text){ header, sizeof(header) }, &block) ? block.next : 0;
}

void store_append(struct store *store, char *circle, struct text block)
{
	struct text bytes = { circle, store->size };
	uint64_t head = atomic_load(&store->head), tail = atomic_load(&store->tail);

	while (head + block.size - tail > store->size) {
		uint64_t size = store_block_size(bytes, tail);

		tail = size ? min_u64(tail + size, head) : head;
	}
	// ORDER(store_evict:A), pairs with store_check:A.
	atomic_store(&store->tail, tail);
	atomic_thread_fence(memory_order_release);

	size_t first = store_piece(bytes, head, head + block.size).size;

	memcpy(circle + head % store->size, block.data, first);
	memcpy(circle, block.data + first, block.size - first);
	// ORDER(store_append:A), pairs with store_copy:A.
	atomic_store(&store->head, head + block.size);
}

void store_copy(const struct store *store, struct text ring_file, struct buffer *out)
{
	uint64_t offset = store->offset, size = store->size;

	if (!size || offset > ring_file.size || size > ring_file.size - offset)
		return;
	for (int tries = COPY_TRIES; tries--;) {
		// ORDER(store_copy:A), pairs with store_append:A.
		uint64_t head = atomic_load(&store->head), tail = atomic_load(&store->tail);
		uint8_t *to = head - tail <= size ? buffer_reserve(out, head - tail) : NULL;

		if (!to)
			continue;
		store_read((struct text){ ring_file.data + offset, size }, tail, head - tail, to);
		// ORDER(store_check:A), pairs with store_evict:A.
		atomic_thread_fence(memory_order_acquire);

		uint64_t spoiled = atomic_load(&store->tail) - tail;

		if (spoiled && spoiled >= head - tail)
			continue;
		memmove(to, to + spoiled, head - tail - spoiled);
		out->size += head - tail - spoiled;
		return;
	}
}
