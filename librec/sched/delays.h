// Splits the mixed time of accounts into sleep and the wait for a core.
//
// The kernel keeps a total of each thread's waits, which grows only when the thread is switched in.
// So a look at it soon after a sample gives the total as of that sample, and two such looks give
// the waits within the mixed time between them: a *bracket*. If one sleep lies in it, its split is
// exact. If there are several, or a look came late, there are only bounds, and the rest stays
// unknown.
//
// Context, unless said otherwise: the library's own threads.
#pragma once

#include "sched/account.h"

// Without a descriptor table of the library's own, no file is read and nothing is split.
void delays_start(bool has_own_table);
void delays_stop(uint32_t count);

// Looks at those of the first @count accounts that have changed.
void delays_look(uint32_t count);

// Moves what can be told of the sample's unknown time to sleeping and runnable.
void delays_split(struct ring_sample *stored);

// For a thread that is asleep as the recording ends, and so takes no more samples itself.
// Return: false if it is not asleep, or nothing is known of it.
bool delays_sample_sleeper(uint32_t index, struct ring_sample *stored);

// A thread that has recorded nothing between two times.
struct silence {
	uint64_t tid, from_ns, to_ns;
};

// Fills @sample with what that thread has done since its last one, and leaves account @index as it
// is. May wait up to @deadline_ns for it to get a core. Return: false if that is not known.
bool delays_sample_silent(uint32_t index, struct silence silence, uint64_t deadline_ns,
			  struct sched_sample *sample);

// Waits a while for a look at the last sample. Context: the account's thread.
void delays_await(struct account *account, struct rings *rings);
