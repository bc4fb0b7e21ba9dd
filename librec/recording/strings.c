// See recording/strings.h. These touch no vector register.
#include "recording/strings.h"

#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) word;

// Keeps the compiler from turning a loop back into a call.
#define STAY_A_LOOP() __asm__ volatile("")

void *memcpy(void *to, const void *from, size_t size)
{
	size_t at = 0;

	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		*(word *)((char *)to + at) = *(const word *)((const char *)from + at);
		STAY_A_LOOP();
	}
	for (; at < size; at++) {
		((char *)to)[at] = ((const char *)from)[at];
		STAY_A_LOOP();
	}
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t at = to < from ? i : size - 1 - i;

		((char *)to)[at] = ((const char *)from)[at];
		STAY_A_LOOP();
	}
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	while (size--) {
		((char *)to)[size] = (char)byte;
		STAY_A_LOOP();
	}
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const unsigned char *left = a, *right = b;
	size_t at = 0;

	while (at + sizeof(word) <= size &&
	       *(const word *)(left + at) == *(const word *)(right + at))
		at += sizeof(word);
	while (at < size && left[at] == right[at])
		at++;
	return at < size ? left[at] - right[at] : 0;
}

size_t strnlen(const char *string, size_t most)
{
	size_t size = 0;

	for (; size < most && string[size]; size++)
		STAY_A_LOOP();
	return size;
}

size_t strlen(const char *string)
{
	return strnlen(string, PTRDIFF_MAX);
}
