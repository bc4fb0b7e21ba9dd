// A thread's open frames, and what enters, exits and jumps do to them when they do not simply nest.
#pragma once

#include "common/encode/encoder.h"
#include "common/encode/match.h"

static inline struct open_frame *top_frame(const struct thread_encoder *thread)
{
	return &frames_of(thread)[thread->depth];
}

static inline struct stack stack_of(const struct thread_encoder *thread)
{
	return (struct stack){ frames_of(thread), thread->depth, thread->next_id };
}

static ALWAYS_INLINE void frame_set_state(struct thread_encoder *thread, size_t depth,
					  uint32_t state)
{
	struct open_frame *frame = &frames_of(thread)[depth];

	thread->restated = thread->restated ? min_u64(thread->restated, depth) : depth;
	frame_restate(frame, state);
}

static inline void push_frame(struct encoder *encoder, struct thread_encoder *thread,
			      uint64_t record)
{
	frames_of(thread)[++thread->depth] =
		(struct open_frame){ record, thread->next_id++,
				     encoder->sparse ? encoder->head.steps - 1
						     : encoder->head.start + encoder->elapsed };
}

// Each of these takes in one record, which was stamped @ticks.
void nesting_enter(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		   uint64_t ticks);
void nesting_exit(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks);
void nesting_land(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks);

void nesting_unwind(struct encoder *encoder, struct thread_encoder *thread, size_t depth,
		    uint64_t ticks);
void nesting_settle(struct encoder *encoder, struct thread_encoder *thread);
