// Bytes in and out: a growing buffer that never calls malloc, and a bounds-checked cursor.
// Both remember their first failure, so a caller checks once, after a run of calls.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "librec needs a 64-bit little-endian processor"
#endif

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define VARINT_MAX 10

__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 i128;

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

// One to one, and like noise: the last step of SplitMix64.
static inline uint64_t mix_u64(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
	return bits ^ bits >> 31;
}

static inline uint64_t load_u64(const char *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

// Makes a signed number that is near zero a small unsigned one.
static inline uint64_t zigzag(uint64_t number)
{
	return number << 1 ^ (0 - (number >> 63));
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ (0 - (number & 1));
}

// Any bytes, not terminated and not necessarily UTF-8.
struct text {
	const char *data;
	size_t size;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

// The part of @bytes, or an empty text if it does not lie wholly inside.
static inline struct text text_slice(struct text bytes, uint64_t offset, uint64_t size)
{
	if (!size || offset > bytes.size || size > bytes.size - offset)
		return (struct text){ 0 };
	return (struct text){ bytes.data + offset, size };
}

// The longest start of @text that has at most @most bytes, and ends between characters.
static inline struct text text_clip(struct text text, size_t most)
{
	size_t size = min_u64(text.size, most);

	while (size && size < text.size && most - size < 3 && (text.data[size] & 0xc0) == 0x80)
		size--;
	return (struct text){ text.data, size };
}

// Copies as much as fits, and terminates it. Returns whether all of it did.
static inline bool text_copy(char *to, size_t room, struct text text)
{
	size_t size = min_u64(text.size, room - 1);

	if (size)
		memmove(to, text.data, size);
	to[size] = '\0';
	return size == text.size;
}

// Zeroed memory straight from the kernel, or NULL. Safe in a signal handler and inside malloc.
void *pages_alloc(size_t size);
void pages_free(void *pages, size_t size);

// Small pieces of memory that are never freed. All zeroes is an empty arena.
struct arena {
	char *next;
	size_t left;
};

// Return: @size bytes, aligned for any pointer or integer, or NULL. They are zeroed unless reused.
void *arena_alloc(struct arena *arena, size_t size);
// Lets the next piece reuse the @latest one.
void arena_undo(struct arena *arena, void *latest);

// Whether a program's structure of @size bytes, the first member being that size, leaves all past
// the @known bytes unset. One that was built against a later librec may have more members.
bool sized_struct_is_known(const void *given, size_t size, size_t known);

// All zeroes is an empty buffer.
struct buffer {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

// Makes room for @more bytes and returns where they start, or NULL. The size stays.
uint8_t *buffer_reserve(struct buffer *buffer, size_t more);
void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put_varint(struct buffer *buffer, uint64_t value);
void buffer_deinit(struct buffer *buffer);

static inline struct text buffer_text(const struct buffer *buffer)
{
	return (struct text){ (const char *)buffer->data, buffer->size };
}

static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; value > 127; value >>= 7)
		*to++ = (uint8_t)(value | 128);
	*to++ = (uint8_t)value;
	return to;
}

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_of(struct text text)
{
	return (struct cursor){ (const uint8_t *)text.data, text.size, false };
}

// The next @size bytes, or an empty text and a failed cursor.
static inline struct text cursor_take(struct cursor *cur, uint64_t size)
{
	struct text text = { (const char *)cur->at, size };

	if (unlikely(size > cur->left)) {
		cur->failed = true;
		cur->left = text.size = 0;
	} else if (size) {
		cur->at += size;
		cur->left -= size;
	}
	return text;
}

static inline uint64_t cursor_varint(struct cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cur->left; shift += 7) {
		uint8_t byte = *cur->at++;

		cur->left--;
		value |= (uint64_t)(byte & 127) << shift;
		if (byte < 128)
			return value;
	}
	cur->failed = true;
	cur->left = 0;
	return 0;
}

static inline struct text cursor_text(struct cursor *cur)
{
	return cursor_take(cur, cursor_varint(cur));
}
