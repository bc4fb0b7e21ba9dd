#include "common/base/bytes.h"

#include <sys/mman.h>

#define ARENA_STEP (64u << 10)
#define SIZED_STRUCT_MAX 4096

void *pages_alloc(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

void pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, size);
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (likely(buffer->data && more <= buffer->capacity - buffer->size))
		return buffer->data + buffer->size;

	size_t capacity = round_up(max_u64(buffer->size + more + 1, 2 * buffer->capacity), 4096);
	uint8_t *data = more < SIZE_MAX / 4 ? pages_alloc(capacity) : NULL;

	if (!data) {
		buffer->failed = true;
		return NULL;
	}
	if (buffer->data)
		memcpy(data, buffer->data, buffer->size);
	pages_free(buffer->data, buffer->capacity);
	buffer->data = data;
	buffer->capacity = capacity;
	return data + buffer->size;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	uint8_t *to = size ? buffer_reserve(buffer, size) : NULL;

	if (to) {
		memcpy(to, data, size);
		buffer->size += size;
	}
}

void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t *to = buffer_reserve(buffer, VARINT_MAX);

	if (to)
		buffer->size = (size_t)(varint_put(to, value) - buffer->data);
}

void buffer_deinit(struct buffer *buffer)
{
	pages_free(buffer->data, buffer->capacity);
	*buffer = (struct buffer){ 0 };
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = round_up(size, sizeof(uint64_t));
	if (size > arena->left) {
		size_t step = max_u64(round_up(size, 4096), ARENA_STEP);
		char *pages = pages_alloc(step);

		if (!pages)
			return NULL;
		*arena = (struct arena){ pages, step };
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void arena_undo(struct arena *arena, void *latest)
{
	arena->left += (size_t)(arena->next - (char *)latest);
	arena->next = latest;
}

bool sized_struct_is_known(const void *given, size_t size, size_t known)
{
	if (size < sizeof(size) || size > SIZED_STRUCT_MAX)
		return false;
	for (size_t at = known; at < size; at++)
		if (((const char *)given)[at])
			return false;
	return true;
}
