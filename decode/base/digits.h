// Decimal numbers without printf.
#pragma once

#include <stdint.h>
#include <string.h>

#define DIGITS_MAX 20

// The digits of each half of @fours, below 10^4, as bytes from 0 to 9 in the order that they are
// written. Each step divides every lane of the word at once, by a multiplication.
static inline uint64_t digits_spread_fours(uint64_t fours)
{
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

// Likewise the eight of @value, below 10^8.
static inline uint64_t digits_spread(uint64_t value)
{
	return digits_spread_fours(value / 10000 | (value % 10000) << 32);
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

// For a series of numbers of which most differ from the one before only in their last four digits.
// All zeroes is ready for use.
struct digits_series {
	uint64_t base, count; // `text` holds the other digits of the `count` numbers from `base`
	size_t size;
	char text[DIGITS_MAX];
};

static inline __attribute__((cold)) char *digits_series_restart(struct digits_series *series,
								char *to, uint64_t value)
{
	if (value < 10000 || value > UINT64_MAX - 10000)
		return digits_put(to, value);
	series->base = value - value % 10000;
	series->count = 10000;
	series->size = (size_t)(digits_put(series->text, value) - series->text);
	memcpy(to, series->text, DIGITS_MAX);
	return to + series->size;
}

// Like digits_put(), but faster, and the end does not wait for the digits to be worked out.
static inline __attribute__((always_inline)) char *digits_put_next(struct digits_series *series,
								   char *to, uint64_t value)
{
	uint64_t low = value - series->base;

	if (__builtin_expect(low >= series->count, 0))
		return digits_series_restart(series, to, value);

	char *end = to + series->size;
	uint32_t characters = (uint32_t)digits_spread_fours(low) | 0x30303030;

	memcpy(to, series->text, DIGITS_MAX - sizeof(characters));
	memcpy(end - sizeof(characters), &characters, sizeof(characters));
	return end;
}
