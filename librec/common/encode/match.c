#include "common/encode/match.h"

// A stack pointer this little above a landing belongs to the same stack.
#define LANDING_NEAR 2048
// Less than the kernel's frame on a signal stack.
#define JUMP_NEAR 1024

// The depth of the innermost open frame that @exit closes, or 0.
static size_t find_frame(struct stack stack, uint64_t exit)
{
	const struct open_frame *frames = stack.frames;
	size_t depth = stack.depth;

	while (depth && !record_closes(exit, frame_without_doubt(frames[depth].record))) {
		// A nameless frame's key counts the nameless ones from it downwards.
		bool run = frame_state(&frames[depth]) == FRAME_NAMELESS;

		depth -= run ? min_u64(max_u64(record_key(frames[depth].record), 1), depth) : 1;
	}
	return depth;
}

static bool has_jumped(const struct open_frame *frame)
{
	return frame_state(frame) == FRAME_TAIL_CALLING || frame_state(frame) == FRAME_AWAY;
}

// The function that RECORD_RETURN ends, or 0. Spans, and calls that a jump has left, may be above.
// Its jump may be on record in another flow, if that led to a switch of tasks.
static size_t find_returning(struct stack stack, uint64_t exit)
{
	for (size_t depth = stack.depth; depth; depth--) {
		const struct open_frame *frame = &stack.frames[depth];
		int32_t height = record_height(exit, frame->record);

		if (frame->record & RECORD_FUNCTION && height <= 0)
			return height ? 0 : depth;
	}
	return 0;
}

// Like find_frame(), for a function, whose exit need not repeat its enter.
static size_t find_call(struct stack stack, uint64_t exit, bool quiet)
{
	const struct open_frame *frames = stack.frames;
	uint32_t word = (uint32_t)record_enter_of(exit);
	uint64_t top = stack.frames[stack.depth].record;
	int32_t height = record_height(exit, top);

	if ((uint32_t)exit == RECORD_RETURN)
		return find_returning(stack, exit);
	if (top & RECORD_FUNCTION && !height && has_jumped(&stack.frames[stack.depth]))
		return stack.depth; // the enter of the function that it jumped to was not recorded
	if (top & RECORD_FUNCTION && height < 0 && (quiet || (uint32_t)top == word))
		return quiet ? 0 : stack.depth; // a muted callee, or alloca()

	size_t depth = find_frame(stack, exit);

	// Without symbols, a part of a function has a site of its own. And the function that it
	// jumped to may have been switched on meanwhile.
	if (!depth && record_kind(top) == RECORD_FUNCTION && !height &&
	    record_key(exit) & RECORD_KEY_RETURN)
		return stack.depth;
	if (depth || quiet)
		return depth;
	for (depth = stack.depth; depth && (uint32_t)frames[depth].record != word; depth--)
		if (frame_state(&frames[depth]) == FRAME_NAMELESS)
			return 0;
	return depth;
}

// Whether the function of @enter cannot be running inside that of @frame, since its stack pointer
// is just above. One that is far above may be on a signal stack, and an equal one inlined.
static bool displaces(uint64_t enter, uint64_t frame)
{
	int32_t height = record_height(enter, frame);

	if (!(enter & frame & RECORD_FUNCTION) || height < 0 || height >= JUMP_NEAR)
		return false;
	return height || record_key(enter) & RECORD_KEY_RETURN;
}

// Without a landing on record, an enter may still prove that frames are gone.
static size_t infer_jump(struct stack stack, uint64_t enter)
{
	size_t keep = stack.depth;

	for (size_t at = stack.depth; at; at--) {
		uint64_t frame = stack.frames[at].record;

		if (displaces(enter, frame) || frame == enter)
			keep = at - 1;
		else if (keep < stack.depth && frame & RECORD_FUNCTION)
			break;
	}
	return keep;
}

struct match match_enter(struct stack stack, uint64_t enter)
{
	const struct open_frame *top = &stack.frames[stack.depth];

	if (has_jumped(top) && enter & RECORD_FUNCTION && !record_height(enter, top->record))
		return (struct match){ stack.depth, stack.depth, FRAME_JUMPED };
	return (struct match){ looks_like_jump(enter, top->record) ? infer_jump(stack, enter)
								   : stack.depth };
}

static bool only_functions_above(struct stack stack, size_t depth)
{
	for (size_t at = stack.depth; at > depth; at--)
		if (!(stack.frames[at].record & RECORD_FUNCTION))
			return false;
	return depth < stack.depth;
}

// Whether the last thing that the function at @depth did, itself or in a callee, was to enter a
// span.
static bool has_just_begun_span(struct stack stack, size_t depth)
{
	const struct open_frame *top = &stack.frames[stack.depth];

	if (top->record & RECORD_KIND_MASK || top->id + 1 != stack.next_id ||
	    frame_is_in_doubt(top->record))
		return false;
	while (++depth < stack.depth)
		if (!frame_is_closing(stack.frames[depth].record))
			return false;
	return true;
}

struct match match_exit(struct stack stack, uint64_t exit)
{
	bool is_tail = record_is_jump(exit);
	bool is_function = is_tail || exit & RECORD_FUNCTION;
	size_t depth = is_function ? find_call(stack, exit, is_tail || exit & RECORD_QUIET)
				   : find_frame(stack, exit);

	if (!depth)
		return (struct match){ stack.depth };
	// What it jumps to may end the spans that it has left open: span_exit() does.
	if (record_kind(exit) == RECORD_AWAY && depth < TAIL_DEPTH_MAX)
		return (struct match){ stack.depth, depth, FRAME_AWAY };
	// A traced function wraps span_enter() or span_exit(): the outer of the two waits.
	if (is_function ? has_just_begun_span(stack, depth) : only_functions_above(stack, depth))
		return (struct match){ stack.depth, depth, FRAME_CLOSING };
	return (struct match){ depth, depth,
			       is_tail && depth < TAIL_DEPTH_MAX ? FRAME_TAIL_CALLING : 0 };
}

// The function that the innermost one jumped to is among them, and has ended.
struct match match_gap(struct stack stack)
{
	if (frame_state(&stack.frames[stack.depth]) == FRAME_TAIL_CALLING)
		return (struct match){ stack.depth, stack.depth, FRAME_JUMPED };
	return (struct match){ stack.depth };
}

// The depth that is left without the functions on the part of a signal stack that @landing leaves.
static size_t below_signal_stack(struct stack stack, uint64_t landing)
{
	const struct open_frame *frames = stack.frames;
	size_t keep = stack.depth;

	for (size_t at = stack.depth; at; at--) {
		if (!(frames[at].record & RECORD_FUNCTION))
			continue;
		if ((uint32_t)record_height(landing, frames[at].record) - 1 >=
		    record_site(landing) * RECORD_LAND_UNIT)
			break;
		keep = at - 1;
	}
	return keep;
}

// The catcher is the function whose stack pointer is closest above the landing. Frames on other
// stacks are arbitrarily far, in either direction. Spans that the catcher opened itself stay open.
size_t match_landing(struct stack stack, uint64_t landing)
{
	const struct open_frame *frames = stack.frames;
	uint32_t best = INT32_MAX;
	size_t keep = 0;

	if (record_site(landing))
		return below_signal_stack(stack, landing);
	for (size_t at = stack.depth; at && best >= LANDING_NEAR; at--) {
		uint32_t height = (uint32_t)record_height(frames[at].record, landing);

		if (frames[at].record & RECORD_FUNCTION && height < best) {
			best = height;
			keep = at;
		}
	}
	for (size_t at = keep + 1; at <= stack.depth; at++) {
		if (!(frames[at].record & RECORD_FUNCTION))
			keep = at;
		else if (frame_state(&frames[at]) != FRAME_CLOSING)
			break;
	}
	return keep;
}

size_t match_doubt(struct open_frame *frames, size_t depth, size_t keep, uint64_t landing)
{
	size_t count = 0;

	// The catcher itself called the outermost function that is gone, so none lies between them.
	if (keep < depth && record_height(landing, frames[keep + 1].record) == sizeof(uint64_t))
		return 0;
	for (size_t at = keep; at && !frame_is_in_doubt(frames[at].record); at--) {
		uint64_t record = frames[at].record;

		if (frame_state(&frames[at]) == FRAME_CLOSING)
			continue;
		if (record & RECORD_FUNCTION || !record_site(record))
			break;
		frames[at].record |= FRAME_IN_DOUBT;
		count++;
	}
	return count;
}

size_t match_span(struct stack stack, uint64_t enter)
{
	size_t depth = stack.depth;

	while (depth && (frame_without_doubt(stack.frames[depth].record) &
			 ~(uint64_t)FRAME_STATE_MASK) != enter) {
		// A nameless frame may be its own, and one further out an earlier call at that key.
		if (enter & RECORD_FUNCTION && frame_state(&stack.frames[depth]) == FRAME_NAMELESS)
			return 0;
		depth--;
	}
	return depth;
}
