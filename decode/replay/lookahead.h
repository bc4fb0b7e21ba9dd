// When frames end, known before they begin. Within a chunk that takes one more pass. For a frame
// that outlives its chunk, the heads tell which later one closes it, and only that one is unpacked.
#pragma once

#include "replay/steps.h"

struct fate {
	uint64_t end;
	uint32_t flags;
};

// All zeroes is ready for use.
struct foresight {
	GArray *fates; // struct fate, in the order in which the frames begin
	size_t taken;
	GArray *open; // indexes into `fates`
	struct steps later;
};

void foresight_deinit(struct foresight *foresight);

// Starts afresh, with the fates of @count frames above @depth that are open before @chunk.
void foresee_frames(struct foresight *foresight, const struct thread *thread, size_t chunk,
		    size_t depth, size_t count);

// Adds the fates of the frames that begin in @steps, which are those of @chunk.
void foresee_steps(struct foresight *foresight, const struct thread *thread, size_t chunk,
		   const struct steps *steps);

// When a frame that the trace never closes is last known to have been open.
uint64_t thread_open_until(const struct thread *thread);

static inline struct fate foresight_peek(const struct foresight *foresight)
{
	return g_array_index(foresight->fates, struct fate, foresight->taken);
}

static inline struct fate foresight_take(struct foresight *foresight)
{
	return g_array_index(foresight->fates, struct fate, foresight->taken++);
}
