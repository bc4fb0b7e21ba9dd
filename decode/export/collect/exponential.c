#include "export/collect/exponential.h"

#include <glib.h>
#include <math.h>

// The index of bucket 0, if it had one: 2^-30 s is just under a nanosecond.
#define INDEX_FIRST (-(30 << EXPONENTIAL_SCALE) - 1)

void exponential_init(struct exponential *exponential)
{
	for (int bucket = 0; bucket < EXPONENTIAL_BUCKETS; bucket++) {
		long double exponent = ldexpl(INDEX_FIRST + bucket + 1, -EXPONENTIAL_SCALE);
		long double most = 1e9L * exp2l(exponent);

		exponential->most_ns[bucket] = most < 0x1p64L ? (uint64_t)most : UINT64_MAX;
	}
	for (uint32_t fine = 0, bucket = 0; fine <= histogram_bucket(UINT64_MAX); fine++) {
		while (histogram_bucket(exponential->most_ns[bucket]) < fine)
			bucket++;
		exponential->lowest[fine] = (uint16_t)bucket;
	}
}

// Each step down in scale joins two buckets. GCC and Clang round a negative number down.
static int32_t index_at(uint32_t bucket, int32_t scale)
{
	return ((int32_t)bucket + INDEX_FIRST) >> (EXPONENTIAL_SCALE - scale);
}

void buckets_init(struct buckets *buckets, const struct histogram *histogram)
{
	uint32_t low = UINT32_MAX, high = 0, bucket;
	int32_t scale = EXPONENTIAL_SCALE;
	uint64_t count;

	for (uint32_t at = 0; histogram_next_bucket(histogram, &at, &bucket, &count);) {
		low = bucket ? MIN(low, bucket) : low;
		high = MAX(high, bucket);
	}
	while (high && index_at(high, scale) - index_at(low, scale) >= EXPONENTIAL_SIZE_MAX)
		scale--;
	*buckets = (struct buckets){ .scale = scale };
	if (high) {
		buckets->offset = index_at(low, scale);
		buckets->size = (uint32_t)(index_at(high, scale) - buckets->offset + 1);
	}
	for (uint32_t at = 0; histogram_next_bucket(histogram, &at, &bucket, &count);) {
		if (bucket)
			buckets->counts[index_at(bucket, scale) - buckets->offset] += count;
		else
			buckets->zeroes = count;
	}
}
