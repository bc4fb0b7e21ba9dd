// Counts of durations, in buckets whose middle is within 0.8% of any value in them. Only the
// buckets in use take memory, so a name that is seldom called costs a few words.
#pragma once

#include "common/base/bytes.h"

#define HISTOGRAM_STEP_BITS 6    // 64 buckets from one power of two to the next
#define HISTOGRAM_BUCKET_BITS 12 // enough for any uint64_t
#define HISTOGRAM_BUCKET_MASK ((1u << HISTOGRAM_BUCKET_BITS) - 1)

// All zeroes is an empty histogram.
struct histogram {
	uint64_t *slots; // open addressing: a count above a bucket's number, or 0
	uint32_t size, used;
};

static inline uint32_t histogram_bucket(uint64_t value)
{
	unsigned shift = 63 - HISTOGRAM_STEP_BITS -
			 (unsigned)__builtin_clzll(value | 1u << HISTOGRAM_STEP_BITS);

	return (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift);
}

uint64_t histogram_middle(uint32_t bucket);

// Counts @value @count times.
void histogram_add(struct histogram *histogram, uint64_t value, uint64_t count);

void histogram_merge(struct histogram *histogram, const struct histogram *more);

// The least value that @per_mille thousandths of all are at or under; 0 if there are none.
uint64_t histogram_quantile(const struct histogram *histogram, unsigned per_mille);

// Gives the middle and the count of each bucket in use, in no order. Start with @at 0.
bool histogram_next(const struct histogram *histogram, uint32_t *at, uint64_t *value,
		    uint64_t *count);

// For a caller with buckets of its own, numbered below HISTOGRAM_BUCKET_MASK.
void histogram_count(struct histogram *histogram, uint32_t bucket);
bool histogram_next_bucket(const struct histogram *histogram, uint32_t *at, uint32_t *bucket,
			   uint64_t *count);

void histogram_deinit(struct histogram *histogram);
