// The column of marks. A mark whose values are a few numbers is stored as its differences from the
// last one of its site. That takes a few bytes in place of a dozen, which also saves zstd time.
#pragma once

#include "common/format/record.h"

// A first byte from this on is no kind, but says which mark is repeated and how many values it has.
#define MARK_REPEAT 128
#define MARK_SLOTS 32

// A mark as the column has it. A repeat has only a `slot`, and its differences for `values`.
struct stored_mark {
	uint64_t kind, site, count;
	size_t slot;
	struct text values;
};

// What a writer knows of the last mark in each slot. All zeroes at the start of a chunk.
struct recent_marks {
	uint64_t records[MARK_SLOTS]; // 0 if it is not to be repeated
	uint64_t numbers[MARK_SLOTS][RECORD_NUMBERS_MAX];
};

// @size bytes of values are to follow.
static inline uint8_t *mark_put_head(struct recent_marks *recent, uint8_t *to, enum mark_kind kind,
				     uint32_t site, uint64_t count, size_t size)
{
	recent->records[site % MARK_SLOTS] = 0;
	return varint_put(varint_put(varint_put(varint_put(to, kind), site), count), size);
}

// Puts the @numbers of @record, whose types it has, as values.
static inline uint8_t *mark_put_values(uint8_t *to, uint64_t record, const char *numbers)
{
	for (uint32_t types = record_types(record); types; types >>= RECORD_TYPE_BITS, numbers += 8)
		to = value_put(to, (struct value){ .type = record_first_type(types),
						   .uint = load_u64(numbers) });
	return to;
}

static inline bool mark_is_recent(const struct recent_marks *recent, uint64_t record)
{
	return recent->records[record_site(record) % MARK_SLOTS] == record;
}

// Puts a whole mark that has @numbers. @count must be the same for the same @record.
static inline uint8_t *mark_put_numbers(struct recent_marks *recent, uint8_t *to, uint64_t record,
					uint64_t count, const char *numbers)
{
	size_t slot = record_site(record) % MARK_SLOTS, length = record_number_count(record);
	uint64_t *last = recent->numbers[slot];

	if (unlikely(!mark_is_recent(recent, record))) {
		uint8_t *values = mark_put_head(recent, to, record_mark_kind(record),
						record_site(record), count, 0);

		to = mark_put_values(values, record, numbers);
		values[-1] = (uint8_t)(to - values);
		recent->records[slot] = record;
		for (size_t i = 0; i < length; i++)
			last[i] = load_u64(numbers + 8 * i);
		return to;
	}
	*to++ = (uint8_t)(MARK_REPEAT + (length - 1) * MARK_SLOTS + slot);
	for (size_t i = 0; i < length; i++) {
		uint64_t number = load_u64(numbers + 8 * i);

		to = varint_put(to, zigzag(number - last[i]));
		last[i] = number;
	}
	return to;
}

// Return: false if @column ends too soon.
bool mark_next(struct cursor *column, struct stored_mark *mark);
