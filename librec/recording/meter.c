#include "recording/meter.h"

// A call that is timed alone meets cold code and mispredicted branches, which can double its cost.
// So this many are timed before each sample, and their times ignored.
#define RUN_UP 10
#define KEY_TRIES 8

// Primes, so that no loop of the program keeps step.
static const uint16_t periods[] = { 13, 13, 13, 13, 31, 31, 61, 61, 127, 251, 509, 1021, 4093 };

struct metered metered;
struct metered_key metered_keys[METERED_KEYS];

uint64_t meter_sample(struct meter *meter)
{
	if (meter->warm < RUN_UP && metered.ticks_max) {
		meter->warm++;
		meter->left = 0;
		meter->running = false;
		return counter_read();
	}
	meter->rounds += meter->rounds < ARRAY_SIZE(periods) - 1;
	meter->left = periods[meter->rounds] - 1 - meter->warm;
	meter->warm = 0;
	meter->running = meter->rounds > 1 && metered.ticks_max;
	return meter->running ? counter_read() : 0;
}

void meter_add(struct meter *meter, uint64_t start)
{
	uint64_t ticks = counter_read() - start, calls = periods[meter->rounds];

	if (!meter->running || ticks > metered.ticks_max)
		return;
	atomic_fetch_add_explicit(&metered.calls, calls, memory_order_relaxed);
	atomic_fetch_add_explicit(&metered.ticks, calls * ticks, memory_order_relaxed);
}

void meter_add_value(uint32_t site, uint64_t start)
{
	uint64_t ticks = counter_read() - start;

	for (uint32_t i = 0; i < KEY_TRIES && ticks <= metered.ticks_max; i++) {
		struct metered_key *key = &metered_keys[(site + i) % METERED_KEYS];
		uint32_t owner = 0;

		if (atomic_compare_exchange_strong(&key->site, &owner, site) || owner == site) {
			if (!owner)
				metered.has_keys = true;
			key->ticks += ticks;
			key->samples++;
			return;
		}
	}
}
