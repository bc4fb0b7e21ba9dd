// A hash of bytes that is the same in every run and on every machine.
#pragma once

#include <stddef.h>
#include <stdint.h>

// @hash is that of what came before, or any number but 0.
static inline uint64_t hash_more(uint64_t hash, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		hash = (hash ^ (uint8_t)bytes[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return hash;
}
