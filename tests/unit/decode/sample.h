// A seeded trace, made by the real encoder, together with the truth about what it holds.
#pragma once

#include "read/run.h"

#define SAMPLE_THREADS 3
#define SAMPLE_NAMES 6 // the spans are called "a" to "f"

struct true_call {
	uint32_t thread; // its index
	uint32_t depth;
	char name;
	uint64_t id, start, end;
	uint64_t self;
	int number; // its last attribute "number", from 0 to 9; or -1
	int parent; // an index into `calls`, or -1
	int maker;  // likewise: the call that made the link which this one is directly under
};

typedef struct sample {
	char *path;
	struct run *run;
	GArray *calls;  // struct true_call, by thread and then in order of their enters
	GArray *levels; // int64_t: the values of the counter "level", in the same order
} sample_t;

// Each thread has about @calls calls, in chunks of random lengths.
struct sample *sample_create(uint64_t seed, unsigned calls);
void sample_destroy(struct sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample_t, sample_destroy)

// Each changes the file, and opens the run again.
void sample_damage(struct sample *sample, unsigned thread, unsigned chunk); // the chunk's body
void sample_cut(struct sample *sample, uint64_t size);

static inline const struct true_call *sample_call(const struct sample *sample, int index)
{
	return index < 0 ? NULL : &g_array_index(sample->calls, struct true_call, index);
}
