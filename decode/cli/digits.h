// Decimal numbers without printf.
#pragma once

#include <stdint.h>
#include <string.h>

#define DIGITS_MAX 20

// The eight digits of @value, below 10^8, as bytes from 0 to 9 in the order that they are written.
// Each step divides every lane of the word at once, by a multiplication.
static inline uint64_t digits_spread(uint64_t value)
{
	uint64_t fours = value / 10000 | (value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

static inline char *digits_put_group(char *to, uint64_t spread, unsigned skipped)
{
	uint64_t characters = (spread | 0x3030303030303030) >> (8 * skipped);

	memcpy(to, &characters, sizeof(characters));
	return to + 8 - skipped;
}

static inline char *digits_put_first(char *to, uint64_t value)
{
	uint64_t spread = digits_spread(value);

	return digits_put_group(to, spread, (unsigned)__builtin_ctzll(spread | 1ull << 56) / 8);
}

// Needs room for DIGITS_MAX bytes. Returns the end of the number, which is not terminated.
static inline __attribute__((always_inline)) char *digits_put(char *to, uint64_t value)
{
	const uint64_t group = 100000000;

	if (value < group)
		return digits_put_first(to, value);
	if (value < group * group) {
		to = digits_put_first(to, value / group);
	} else {
		to = digits_put_first(to, value / group / group);
		to = digits_put_group(to, digits_spread(value / group % group), 0);
	}
	return digits_put_group(to, digits_spread(value % group), 0);
}
