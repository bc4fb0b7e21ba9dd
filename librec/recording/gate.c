#include "recording/gate.h"

// Generation 1 is that of a process whose first probe may have to start the recording. No site is
// ever looked up at it, and a site that has never been looked up is at generation 0.
#define GENERATION(number) ((uint64_t)(number) << 32)

uint64_t rec_gate_ = GENERATION(1);

void gate_open(void)
{
	static uint32_t generation = 1;

	generation = generation == UINT32_MAX ? 2 : generation + 1;
	__atomic_store_n(&rec_gate_, GENERATION(generation), __ATOMIC_SEQ_CST);
}

void gate_close(void)
{
	__atomic_store_n(&rec_gate_, 0, __ATOMIC_SEQ_CST);
}
