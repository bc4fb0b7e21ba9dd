// Places the time that a thread spent off the processor among the steps of one chunk.
//
// A MARK_SCHED covers the time since the sample before: short steps, and then its own, which is
// usually the long gap that caused it. What the short steps cannot have held lies in that gap for
// certain. The rest is shared among the steps as unknown time, and so is all of any long step that
// has no sample. A frame that is open throughout needs no placing, and is *settled* with the
// sample's own figures.
#pragma once

#include "replay/event.h"

// What to add to the scan's clocks over one step. Any other step is all processor time.
struct absence {
	uint32_t step;
	uint64_t length; // of the step
	struct shares shares;
	// For the frames that began by `since`. Its members may be negative, modulo 2^64.
	struct shares settlement;
	uint64_t since;
};

// A chunk, as struct steps has it.
struct timed_steps {
	size_t count;
	const uint32_t *codes;
	const uint64_t *times;
	const GArray *marks;
	uint64_t start; // the time before the first
	bool is_sparse;
};

// Appends a struct absence to @absences for each step that has one.
void absences_find(GArray *absences, const struct timed_steps *steps);

// The shares of any @length of the step of @absence. Where in it they lie is not known.
struct shares absence_part(const struct absence *absence, uint64_t length);

// A scan's clocks for the shares.
struct share_clocks {
	struct shares placed;  // the sum of all absences so far
	struct shares settled; // the same, with their settlements
	size_t next;           // among the absences of its chunk
};

static inline void share_clocks_run(struct share_clocks *clocks, struct shares shares)
{
	shares_add(&clocks->placed, shares);
	shares_add(&clocks->settled, shares);
}

// The step of the next of @absences, which may be NULL; or SIZE_MAX.
static inline size_t share_clocks_next_step(const struct share_clocks *clocks,
					    const GArray *absences)
{
	return absences && clocks->next < absences->len
		       ? g_array_index(absences, struct absence, clocks->next).step
		       : SIZE_MAX;
}

// Runs the clocks for @length of the step of @absence. @stack has the @depth frames that are open.
void share_clocks_take(struct share_clocks *clocks, const struct absence *absence, uint64_t length,
		       struct frame *stack, uint32_t depth);
