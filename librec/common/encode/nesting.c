#include "common/encode/nesting.h"

// A stack pointer this little above a landing belongs to the same stack.
#define LANDING_NEAR 2048
// Less than the kernel's frame on a signal stack.
#define JUMP_NEAR 1024

static void count_event(struct encoder *encoder)
{
	encoder->head.events++;
	encoder->elapsed += !encoder->timed;
}

static void put_exit(struct encoder *encoder, struct thread_encoder *thread, uint64_t delta)
{
	encoder_step(encoder, CODE_EXIT, delta);
	count_event(encoder);
	thread->depth--;
}

// Ends the frames that have had their exit and are now innermost.
void nesting_settle(struct encoder *encoder, struct thread_encoder *thread)
{
	encoder_prepare(encoder, thread);
	while (frame_state(top_frame(thread)) == FRAME_CLOSING) {
		put_exit(encoder, thread, 0);
		encoder_prepare(encoder, thread);
	}
}

// Ends the frames above @depth at @ticks: those that had an exit as such, the others as unwound.
void nesting_unwind(struct encoder *encoder, struct thread_encoder *thread, size_t depth,
		    uint64_t ticks)
{
	while (thread->depth > depth) {
		uint64_t delta = encoder_advance(encoder, thread, ticks);
		size_t count = 0;

		while (thread->depth - count > depth &&
		       (!(top_frame(thread)[-(ptrdiff_t)count].record & FRAME_HELD) ||
			frame_state(top_frame(thread) - count) == FRAME_NAMELESS))
			count++;
		if (count) {
			encoder_mark(encoder, delta, MARK_UNWOUND, 0, count, text_of(""));
			thread->depth -= count;
		} else {
			put_exit(encoder, thread, delta);
		}
		encoder_prepare(encoder, thread);
	}
}

// The depth of the innermost open frame that @exit closes, or 0.
static size_t find_frame(const struct thread_encoder *thread, uint64_t exit)
{
	const struct open_frame *frames = frames_of(thread);
	size_t depth = thread->depth;

	while (depth && !record_closes(exit, frames[depth].record)) {
		// A nameless frame's key counts the nameless ones from it downwards.
		bool run = frame_state(&frames[depth]) == FRAME_NAMELESS;

		depth -= run ? min_u64(max_u64(record_key(frames[depth].record), 1), depth) : 1;
	}
	return depth;
}

// Like find_frame(), for a function, whose exit need not repeat its enter.
static size_t find_call(const struct thread_encoder *thread, uint64_t exit, bool quiet)
{
	const struct open_frame *frames = frames_of(thread);
	uint32_t word = (uint32_t)record_enter_of(exit);
	uint64_t top = top_frame(thread)->record;
	int32_t height = record_height(exit, top);

	if (top & RECORD_FUNCTION && !height &&
	    frame_state(top_frame(thread)) == FRAME_TAIL_CALLING)
		return thread->depth; // the function that it jumped to was switched off meanwhile
	if (top & RECORD_FUNCTION && height < 0 && (quiet || (uint32_t)top == word))
		return quiet ? 0 : thread->depth; // a muted callee, or alloca()

	size_t depth = find_frame(thread, exit);

	// Without symbols, a part of a function has a site of its own. And the function that it
	// jumped to may have been switched on meanwhile.
	if (!depth && record_kind(top) == RECORD_FUNCTION && !height &&
	    record_key(exit) & RECORD_KEY_RETURN)
		return thread->depth;
	if (depth || quiet)
		return depth;
	for (depth = thread->depth; depth && (uint32_t)frames[depth].record != word; depth--)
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
static void infer_jump(struct encoder *encoder, struct thread_encoder *thread, uint64_t enter,
		       uint64_t ticks)
{
	const struct open_frame *frames = frames_of(thread);
	size_t keep = thread->depth;

	for (size_t at = thread->depth; at; at--) {
		if (displaces(enter, frames[at].record) || frames[at].record == enter)
			keep = at - 1;
		else if (keep < thread->depth && frames[at].record & RECORD_FUNCTION)
			break;
	}
	nesting_unwind(encoder, thread, keep, ticks);
}

void nesting_enter(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		   uint64_t ticks)
{
	struct open_frame *top = top_frame(thread);

	if (frame_state(top) == FRAME_TAIL_CALLING && record & RECORD_FUNCTION &&
	    !record_height(record, top->record))
		frame_set_state(thread, thread->depth, FRAME_CLOSING);
	else if (looks_like_jump(record, top->record))
		infer_jump(encoder, thread, record, ticks);
	nesting_unwind(encoder, thread, DEPTH_MAX - 1, ticks);

	uint64_t delta = encoder_advance(encoder, thread, ticks);

	if (record & RECORD_QUIET) {
		encoder_mark(encoder, delta, MARK_INHERITED, record_site(record), 0, text_of(""));
		thread->inherited_below = thread->next_id + 1;
	} else {
		encoder_step(encoder, record_site(record) + 1, delta);
		count_event(encoder);
	}
	push_frame(encoder, thread, record & ~(uint64_t)RECORD_QUIET);
}

static bool has_open_function(const struct thread_encoder *thread)
{
	size_t at = thread->depth;

	while (at && !(frames_of(thread)[at].record & RECORD_FUNCTION))
		at--;
	return at;
}

static bool only_functions_above(const struct thread_encoder *thread, size_t depth)
{
	for (size_t at = thread->depth; at > depth; at--)
		if (!(frames_of(thread)[at].record & RECORD_FUNCTION))
			return false;
	return depth < thread->depth;
}

// Whether the last thing that the function at @depth did, itself or in a callee, was to enter a
// span.
static bool has_just_begun_span(const struct thread_encoder *thread, size_t depth)
{
	const struct open_frame *top = top_frame(thread);

	if (top->record & RECORD_KIND_MASK || top->id + 1 != thread->next_id)
		return false;
	while (++depth < thread->depth)
		if (frame_state(&frames_of(thread)[depth]) != FRAME_CLOSING)
			return false;
	return true;
}

void nesting_exit(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks)
{
	bool is_tail = record_kind(record) == RECORD_TAIL;
	bool is_function = is_tail || record & RECORD_FUNCTION;
	bool quiet = !is_tail && record & RECORD_QUIET;
	size_t depth = is_function ? find_call(thread, record, quiet || is_tail)
				   : find_frame(thread, record);

	// A function may have been entered before the recording began, or after it was muted.
	if (!depth && is_function && frame_state(top_frame(thread)) != FRAME_NAMELESS)
		quiet |= is_tail || encoder->rules_changed || !has_open_function(thread);
	quiet |= !thread->depth && encoder->spans_predate;
	if (!depth && !quiet && frame_state(top_frame(thread)) == FRAME_NAMELESS) {
		put_exit(encoder, thread, encoder_advance(encoder, thread, ticks));
	} else if (!depth && !quiet) {
		encoder_mark(encoder, encoder_advance(encoder, thread, ticks), MARK_STRAY,
			     record_site(record), 0, text_of(""));
		count_event(encoder);
	} else if (depth && (is_function ? has_just_begun_span(thread, depth)
					 : only_functions_above(thread, depth))) {
		// A traced function wraps span_enter() or span_exit(): the outer of the two waits.
		frame_set_state(thread, depth, FRAME_CLOSING);
	} else if (depth) {
		nesting_unwind(encoder, thread, depth, ticks);
		if (is_tail && depth < TAIL_DEPTH_MAX)
			frame_set_state(thread, thread->depth, FRAME_TAIL_CALLING);
		else
			put_exit(encoder, thread, encoder_advance(encoder, thread, ticks));
	}
}

// The depth that is left without the functions on the signal stack that @landing leaves.
static size_t below_signal_stack(const struct thread_encoder *thread, uint64_t landing)
{
	const struct open_frame *frames = frames_of(thread);
	size_t keep = thread->depth;

	for (size_t at = thread->depth; at; at--) {
		if (!(frames[at].record & RECORD_FUNCTION))
			continue;
		if ((uint32_t)record_height(landing, frames[at].record) >
		    record_site(landing) * RECORD_LAND_UNIT)
			break;
		keep = at - 1;
	}
	return keep;
}

// The catcher is the function whose stack pointer is closest above the landing. Frames on other
// stacks are arbitrarily far, in either direction. Spans that the catcher opened itself stay open.
void nesting_land(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks)
{
	const struct open_frame *frames = frames_of(thread);
	uint32_t best = INT32_MAX;
	size_t keep = 0;

	if (record_site(record)) {
		nesting_unwind(encoder, thread, below_signal_stack(thread, record), ticks);
		return;
	}
	for (size_t at = thread->depth; at && best >= LANDING_NEAR; at--) {
		uint32_t height = (uint32_t)record_height(frames[at].record, record);

		if (frames[at].record & RECORD_FUNCTION && height < best) {
			best = height;
			keep = at;
		}
	}
	for (size_t at = keep + 1; at <= thread->depth; at++) {
		if (!(frames[at].record & RECORD_FUNCTION))
			keep = at;
		else if (frame_state(&frames[at]) != FRAME_CLOSING)
			break;
	}
	nesting_unwind(encoder, thread, keep, ticks);
}

bool frame_is_tail_calling(const struct open_frame *frame)
{
	return frame_state(frame) == FRAME_TAIL_CALLING;
}
