// A thread's open frames, and what enters, exits and jumps do to them when they do not simply nest.
#pragma once

#include "common/encode/encoder.h"

// In a frame's record, these take the place of a kind. They keep it off the fast path.
#define FRAME_HELD RECORD_SPECIAL
#define FRAME_TAIL_CALLING (FRAME_HELD | 1) // waits for the enter of the function that it jumped to
#define FRAME_NAMELESS (FRAME_HELD | 4)     // its enter was lost, so any exit may be its own
#define FRAME_CLOSING (FRAME_HELD | 8)      // has had its exit, and ends once it is innermost
#define FRAME_STATE_MASK (RECORD_KIND_MASK & ~RECORD_FUNCTION)

// Tail calls take no stack in the program. Past this depth they take none here either.
#define TAIL_DEPTH_MAX 10000

static inline bool reserve_frames(struct thread_encoder *thread, size_t more)
{
	thread->frames.size =
		thread->frames.data ? (thread->depth + 1) * sizeof(struct open_frame) : 0;
	return buffer_reserve(&thread->frames, (more + 1) * sizeof(struct open_frame));
}

static inline struct open_frame *top_frame(const struct thread_encoder *thread)
{
	return &frames_of(thread)[thread->depth];
}

static inline uint32_t frame_state(const struct open_frame *frame)
{
	return frame->record & FRAME_STATE_MASK;
}

static inline void frame_set_state(struct thread_encoder *thread, size_t depth, uint32_t state)
{
	struct open_frame *frame = &frames_of(thread)[depth];

	thread->restated = thread->restated ? min_u64(thread->restated, depth) : depth;
	frame->record = (frame->record & ~(uint64_t)FRAME_STATE_MASK) | state;
}

static inline void push_frame(struct encoder *encoder, struct thread_encoder *thread,
			      uint64_t record)
{
	frames_of(thread)[++thread->depth] =
		(struct open_frame){ record, thread->next_id++,
				     encoder->head.start + encoder->elapsed };
}

// Has the bit of RECORD_FUNCTION if both are functions, and the key of @record does not lie below
// that of @top as a callee's would.
static inline uint64_t looks_like_jump(uint64_t record, uint64_t top)
{
	uint64_t not_inlined = record >> 3 & ~record << 32 & 1ull << 32;
	int64_t room = (int64_t)((top | UINT32_MAX) - record - not_inlined);

	return (uint64_t)(room >> 63) & record & top & RECORD_FUNCTION;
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
