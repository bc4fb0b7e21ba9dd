// The times of a sparse chunk. Most of its steps have none, and a reader estimates those. The
// encoder estimates only the few that the chunk's head names, and those around a stall.
#pragma once

#include "common/encode/match.h"
#include "common/encode/state.h"

// Takes in the @count stamps of a batch of @steps steps, which lie after the chunk's. They have
// ticks for `elapsed`, and count steps from the start of the batch.
void stamps_take(struct encoder *encoder, struct thread_encoder *thread, size_t count,
		 size_t steps);
// Gives the last step a time within @interval, unless it has one.
void stamps_settle(struct encoder *encoder, struct thread_encoder *thread,
		   struct interval interval);
// A chain of tail calls has just ended, at @ticks: so have the exits that are the last steps.
void stamps_end_chain(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks);
// Fills in the stamps for that. @ended: the last frame to end, with those that ended before it
// above.
// @count: the exits. Return: where the stamps end.
static inline struct stamp *stamps_put_chain(struct stamp *to, struct stamp last,
					     const struct open_frame *ended, uint32_t count)
{
	uint32_t jumped = 0;

	while (jumped < count && frame_state(&ended[jumped]) == FRAME_JUMPED)
		jumped++;
	while (count--)
		*to++ = (struct stamp){ last.elapsed, last.step - count, last.depth + count,
					count < jumped ? record_site(ended[count].record)
						       : STAMP_ESTIMATED };
	return to;
}

// Gives the last step and the new frames their times, and fills the columns.
void stamps_finish(struct encoder *encoder, struct thread_encoder *thread);
