#include "model/histogram.h"

#include <glib.h>

// Up to this size a table may fill up: memory matters, as there can be one for each name.
#define SMALL_SIZE 64
// Up to this size it also grows for a busy bucket that is not in its home slot, for speed.
#define ROOMY_SIZE 1024
#define BUSY_PER_SLOT 4
#define GROUP_SIZE (1u << HISTOGRAM_BUCKET_BITS / 2)

static uint32_t histogram_home(const struct histogram *histogram, uint32_t bucket)
{
	return (uint32_t)((uint64_t)(bucket * 0x9e3779b9u) * histogram->size >> 32);
}

// The slot of @bucket, or a free one, or NULL if there is neither.
static uint64_t *slot_find(const struct histogram *histogram, uint32_t bucket)
{
	uint32_t at = histogram_home(histogram, bucket);

	for (uint32_t tried = 0; tried < histogram->size; tried++) {
		uint64_t *slot = &histogram->slots[at];

		if (!*slot || (*slot & HISTOGRAM_BUCKET_MASK) == bucket)
			return slot;
		at = at + 1 < histogram->size ? at + 1 : 0;
	}
	return NULL;
}

static void histogram_grow(struct histogram *histogram)
{
	g_autofree uint64_t *old = histogram->slots;
	uint32_t old_size = histogram->size;

	histogram->size = old_size + old_size / 2 + 3;
	histogram->slots = g_new0(uint64_t, histogram->size);
	for (uint32_t i = 0; i < old_size; i++)
		if (old[i])
			*slot_find(histogram, old[i] & HISTOGRAM_BUCKET_MASK) = old[i];
}

static bool is_cramped(const struct histogram *histogram, const uint64_t *slot, uint32_t bucket)
{
	if (!*slot)
		return histogram->size > SMALL_SIZE && histogram->used > histogram->size / 2;
	return histogram->size < ROOMY_SIZE &&
	       slot != &histogram->slots[histogram_home(histogram, bucket)] &&
	       *slot >> HISTOGRAM_BUCKET_BITS > (uint64_t)BUSY_PER_SLOT * histogram->size;
}

static __attribute__((noinline)) void histogram_add_bucket(struct histogram *histogram,
							   uint32_t bucket, uint64_t count)
{
	uint64_t *slot = slot_find(histogram, bucket);

	if (!slot || is_cramped(histogram, slot, bucket)) {
		histogram_grow(histogram);
		slot = slot_find(histogram, bucket);
	}
	histogram->used += !*slot;
	*slot = (*slot | bucket) + (count << HISTOGRAM_BUCKET_BITS);

	// The busier bucket gets the home slot. No slot between them is free, so both are found.
	uint64_t *home = &histogram->slots[histogram_home(histogram, bucket)], ours = *slot;

	if (ours > *home) {
		*slot = *home;
		*home = ours;
	}
}

// Slots number the buckets from 1, so that none matches a free slot.
static inline void add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
	uint32_t home = histogram_home(histogram, ++bucket);

	if (likely(histogram->size && (histogram->slots[home] & HISTOGRAM_BUCKET_MASK) == bucket))
		histogram->slots[home] += count << HISTOGRAM_BUCKET_BITS;
	else
		histogram_add_bucket(histogram, bucket, count);
}

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t count)
{
	add_to_bucket(histogram, histogram_bucket(value), count);
}

void histogram_count(struct histogram *histogram, uint32_t bucket)
{
	add_to_bucket(histogram, bucket, 1);
}

void histogram_merge(struct histogram *histogram, const struct histogram *more)
{
	for (uint32_t i = 0; i < more->size; i++)
		if (more->slots[i])
			histogram_add_bucket(histogram, more->slots[i] & HISTOGRAM_BUCKET_MASK,
					     more->slots[i] >> HISTOGRAM_BUCKET_BITS);
}

uint64_t histogram_middle(uint32_t bucket)
{
	unsigned shift = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;

	return low + ((1ull << shift) >> 1);
}

// Return: the index in @counts that holds the value of *@rank, from 1. Stores its rank there.
static uint32_t locate(const uint64_t counts[GROUP_SIZE], uint64_t *rank)
{
	uint32_t at = 0;

	while (counts[at] < *rank)
		*rank -= counts[at++];
	return at;
}

// Finds the group of buckets, and then the bucket in it.
uint64_t histogram_quantile(const struct histogram *histogram, unsigned per_mille)
{
	uint64_t groups[GROUP_SIZE] = { 0 }, buckets[GROUP_SIZE] = { 0 }, all = 0;
	const uint64_t *slots = histogram->slots;

	for (uint32_t i = 0; i < histogram->size; i++) {
		if (!slots[i])
			continue;
		groups[(slots[i] & HISTOGRAM_BUCKET_MASK) / GROUP_SIZE] +=
			slots[i] >> HISTOGRAM_BUCKET_BITS;
		all += slots[i] >> HISTOGRAM_BUCKET_BITS;
	}
	uint64_t rank = (all * per_mille + 999) / 1000;

	if (!rank)
		return 0;
	uint32_t group = locate(groups, &rank);

	for (uint32_t i = 0; i < histogram->size; i++)
		if (slots[i] && (slots[i] & HISTOGRAM_BUCKET_MASK) / GROUP_SIZE == group)
			buckets[slots[i] % GROUP_SIZE] = slots[i] >> HISTOGRAM_BUCKET_BITS;
	return histogram_middle(group * GROUP_SIZE + locate(buckets, &rank) - 1);
}

bool histogram_next_bucket(const struct histogram *histogram, uint32_t *at, uint32_t *bucket,
			   uint64_t *count)
{
	while (*at < histogram->size) {
		uint64_t slot = histogram->slots[(*at)++];

		if (slot) {
			*bucket = (slot & HISTOGRAM_BUCKET_MASK) - 1;
			*count = slot >> HISTOGRAM_BUCKET_BITS;
			return true;
		}
	}
	return false;
}

bool histogram_next(const struct histogram *histogram, uint32_t *at, uint64_t *value,
		    uint64_t *count)
{
	uint32_t bucket;

	if (!histogram_next_bucket(histogram, at, &bucket, count))
		return false;
	*value = histogram_middle(bucket);
	return true;
}

void histogram_deinit(struct histogram *histogram)
{
	g_free(histogram->slots);
	*histogram = (struct histogram){ 0 };
}
