#include "policy/sample.h"

#include "recording/gate.h"

_Atomic uint64_t sample_rate = 1;
static _Atomic uint64_t threads_seen; // relaxed: it orders nothing
// A generation, and the next.
static _Atomic uint64_t counted_in, goes_on_in;

void sample_choose(void)
{
	uint64_t one_in = atomic_load_explicit(&sample_rate, memory_order_relaxed);
	uint64_t gate = gate_load(), left = rec_thread_.skips - gate;

	if (left >= one_in && gate == goes_on_in)
		left = rec_thread_.skips - counted_in;
	// Threads start at different points, or with one span each they would all be kept.
	if (left >= one_in)
		left = (one_in - atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) %
					 one_in) %
		       one_in;
	rec_thread_.skips = gate + (left ? left - 1 : one_in - 1);
	sample_set(left ? SAMPLE_SKIPPED : SAMPLE_KEPT);
}

void sample_reopen_gate(void)
{
	counted_in = gate_load();
	gate_open();
	goes_on_in = gate_load();
}

void sample_set_rate(uint64_t one_in)
{
	atomic_store_explicit(&sample_rate, one_in, memory_order_relaxed);
	atomic_store_explicit(&threads_seen, 0, memory_order_relaxed);
}
