// What the scheduler did with a thread between two samples: the values of MARK_SCHED, in order.
#pragma once

#include "common/format/values.h"

// A thread takes a sample before each record that comes about this long after the one before.
#define SCHED_GAP_NS 50000

struct sched_sample {
	uint64_t cpu, sleeping, runnable;
	uint64_t unknown; // it was off the processor, and either asleep or runnable
	uint64_t switches, faults, major_faults;
};

#define SCHED_VALUES 7

// The values of MARK_SAMPLE. The thread cannot tell its sleep from the wait for a core that
// follows, and calls both unknown. The flusher can, given where in that time of the thread's they
// lie.
struct ring_sample {
	struct sched_sample sample;
	uint64_t account, mixed_before; // see sched/account.h
};

static inline struct text sched_sample_put(uint8_t room[SCHED_VALUES * VALUE_OVERHEAD],
					   const struct sched_sample *sample)
{
	const uint64_t values[SCHED_VALUES] = { sample->cpu,         sample->sleeping,
						sample->runnable,    sample->unknown,
						sample->switches,    sample->faults,
						sample->major_faults };

	return values_put_uints(room, values, SCHED_VALUES);
}

// No value is so large that sums of them wrap.
static inline struct sched_sample sched_sample_get(struct text text)
{
	struct cursor cur = cursor_of(text);
	uint64_t values[SCHED_VALUES];

	for (size_t i = 0; i < SCHED_VALUES; i++)
		values[i] = min_u64(value_next_uint(&cur), 1ull << 60);
	return (struct sched_sample){ values[0], values[1], values[2], values[3],
				      values[4], values[5], values[6] };
}
