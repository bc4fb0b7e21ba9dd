// The one matcher: which open frames an enter, an exit or a landing ends. These functions only
// look, but for one. The encoder and back ends each keep a stack, and act on the answers.
#pragma once

#include "common/format/chunk.h"

// In a frame's record, these take the place of a kind. They keep it off the fast path.
#define FRAME_HELD RECORD_SPECIAL
#define FRAME_TAIL_CALLING (FRAME_HELD | 1) // waits for the enter of the function that it jumped to
#define FRAME_NAMELESS (FRAME_HELD | 4)     // its enter was lost, so any exit may be its own
#define FRAME_CLOSING (FRAME_HELD | 8)      // has had its exit, and ends once it is innermost
#define FRAME_JUMPED (FRAME_CLOSING | 1)    // to the function above it, and ends as that one does
#define FRAME_AWAY (FRAME_HELD | 5)         // see RECORD_AWAY
#define FRAME_STATE_MASK (RECORD_KIND_MASK & ~RECORD_FUNCTION)

// In the key of a hand-written span's frame. Such a span has no stack pointer, so a jump may have
// left it along with a function that is not recorded. Only its exit can show that it has not.
#define FRAME_IN_DOUBT ((uint64_t)2 << 32)

// Tail calls take no stack in the program. Past this depth they take none here either.
#define TAIL_DEPTH_MAX 10000

// Frames count from 1. The one at 0 is all zeroes, and stands for the parent of the roots.
struct stack {
	const struct open_frame *frames;
	size_t depth;
	uint64_t next_id;
};

static inline uint32_t frame_state(const struct open_frame *frame)
{
	return frame->record & FRAME_STATE_MASK;
}

static inline bool frame_is_in_doubt(uint64_t record)
{
	return (record & (FRAME_IN_DOUBT | RECORD_FUNCTION)) == FRAME_IN_DOUBT &&
	       record_site(record);
}

static inline uint64_t frame_without_doubt(uint64_t record)
{
	return frame_is_in_doubt(record) ? record & ~FRAME_IN_DOUBT : record;
}

// Whether it ends once it is innermost.
static inline bool frame_is_closing(uint64_t record)
{
	return (record & FRAME_CLOSING) == FRAME_CLOSING;
}

static inline void frame_restate(struct open_frame *frame, uint32_t state)
{
	frame->record = (frame->record & ~(uint64_t)FRAME_STATE_MASK) | state;
}

// Has the bit of RECORD_FUNCTION if both are functions, and the key of @record does not lie below
// that of @top as a callee's would.
static inline uint64_t looks_like_jump(uint64_t record, uint64_t top)
{
	uint64_t not_inlined = record >> 3 & ~record << 32 & 1ull << 32;
	int64_t room = (int64_t)((top | UINT32_MAX) - record - not_inlined);

	return (uint64_t)(room >> 63) & record & top & RECORD_FUNCTION;
}

// First the frames above `keep` end, as unwound unless they have had their exit. Then the frame at
// `depth` gets `state`, unless that is 0.
struct match {
	size_t keep, depth;
	uint32_t state;
};

// The new frame goes on top of those that are kept.
struct match match_enter(struct stack stack, uint64_t enter);
// For an exit or a jump. `depth` is its frame's, or 0 if none is open. Without a `state`,
// that frame ends too.
struct match match_exit(struct stack stack, uint64_t exit);
// Whole calls have been lost.
struct match match_gap(struct stack stack);
// Return: the depth that is kept.
size_t match_landing(struct stack stack, uint64_t landing);
// Puts the spans up to the depth @keep in doubt that @landing may have left, in the @frames of a
// stack of @depth. Return: how many were not before. They are the innermost of those kept.
size_t match_doubt(struct open_frame *frames, size_t depth, size_t keep, uint64_t landing);
// Return: the depth of the hand-written span that @enter began, or 0 if it has ended.
size_t match_span(struct stack stack, uint64_t enter);
