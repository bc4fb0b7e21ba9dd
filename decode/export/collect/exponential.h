// OpenTelemetry's exponential buckets. At a scale s, the bucket with index i holds the durations
// above 2^(i / 2^s) seconds, up to and including 2^((i + 1) / 2^s). Those of `report` cannot be
// converted, since their edges lie elsewhere.
#pragma once

#include "model/histogram.h"

#define EXPONENTIAL_SCALE 5 // the finest: each bucket is 2.2% wide
#define EXPONENTIAL_BUCKETS ((65 << EXPONENTIAL_SCALE) + 1)
#define EXPONENTIAL_SIZE_MAX 160 // buckets of one point, as the specification advises

// Bucket 0 is for a duration of 0. The others are those of EXPONENTIAL_SCALE, in order.
struct exponential {
	uint64_t most_ns[EXPONENTIAL_BUCKETS];
	uint16_t lowest[HISTOGRAM_BUCKET_MASK]; // that a value of each histogram_bucket() can be in
};

void exponential_init(struct exponential *exponential);

// A histogram_bucket() is narrower than ours, so at most one edge lies in it.
static inline uint32_t exponential_bucket(const struct exponential *exponential, uint64_t ns)
{
	uint32_t bucket = exponential->lowest[histogram_bucket(ns)];

	return bucket + (ns > exponential->most_ns[bucket]);
}

// A histogram as OTLP has it.
struct buckets {
	int32_t scale, offset; // `offset` is the index of counts[0]
	uint32_t size;
	uint64_t zeroes, counts[EXPONENTIAL_SIZE_MAX];
};

// Lays out counts of exponential_bucket() at the finest scale at which they fit.
void buckets_init(struct buckets *buckets, const struct histogram *histogram);
