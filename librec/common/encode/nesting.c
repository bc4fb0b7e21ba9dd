#include "common/encode/nesting.h"

#include "common/encode/stamps.h"

static void count_event(struct encoder *encoder)
{
	encoder->head.events++;
	encoder->elapsed += !encoder->timed;
}

static void put_exit(struct encoder *encoder, struct thread_encoder *thread, uint64_t delta)
{
	encoder_step(encoder, thread, CODE_EXIT, delta);
	count_event(encoder);
	thread->depth--;
}

// Ends the frames that have had their exit and are now innermost.
void nesting_settle(struct encoder *encoder, struct thread_encoder *thread)
{
	encoder_prepare(encoder, thread);
	while (frame_is_closing(top_frame(thread)->record)) {
		put_exit(encoder, thread, 0);
		encoder_prepare(encoder, thread);
	}
}

static bool has_had_exit(const struct open_frame *frame)
{
	return frame_state(frame) == FRAME_CLOSING || frame_state(frame) == FRAME_TAIL_CALLING;
}

// @frame is about to end. It has been no false parent if it has had its own exit, or if nothing has
// begun since it was put in doubt.
static void clear_doubt(struct encoder *encoder, struct thread_encoder *thread,
			struct open_frame *frame, bool exits)
{
	bool is_new = thread->new_doubts && thread->doubted_at == thread->next_id;

	if (!frame_is_in_doubt(frame->record))
		return;
	frame->record &= ~FRAME_IN_DOUBT;
	thread->new_doubts -= is_new;
	encoder->doubts -= exits || is_new;
}

// Ends the frames above @depth at @ticks: those that had an exit as such, the others as unwound.
void nesting_unwind(struct encoder *encoder, struct thread_encoder *thread, size_t depth,
		    uint64_t ticks)
{
	while (thread->depth > depth) {
		uint64_t delta = encoder_advance(encoder, thread, ticks);
		size_t count = 0;

		while (thread->depth - count > depth && !has_had_exit(top_frame(thread) - count))
			clear_doubt(encoder, thread, top_frame(thread) - count++, false);
		if (count) {
			encoder_mark(encoder, thread, delta, MARK_UNWOUND, 0, count, text_of(""));
			thread->depth -= count;
		} else {
			put_exit(encoder, thread, delta);
		}
		encoder_prepare(encoder, thread);
	}
}

void nesting_enter(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		   uint64_t ticks)
{
	struct match match = match_enter(stack_of(thread), record);

	if (match.state)
		frame_set_state(thread, match.depth, match.state);
	nesting_unwind(encoder, thread, min_u64(match.keep, DEPTH_MAX - 1), ticks);

	uint64_t delta = encoder_advance(encoder, thread, ticks);

	if (record & RECORD_QUIET) {
		encoder_mark(encoder, thread, delta, MARK_INHERITED, record_site(record), 0,
			     text_of(""));
		thread->inherited_below = thread->next_id + 1;
		encoder->doubts += frame_is_in_doubt(record);
	} else {
		encoder_step(encoder, thread, record_site(record) + 1, delta);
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

// Whether an exit that matches no frame is no fault of the program's.
static bool may_be_unmatched(const struct encoder *encoder, const struct thread_encoder *thread,
			     uint64_t exit)
{
	bool is_tail = record_is_jump(exit);

	if ((!is_tail && exit & RECORD_QUIET) || (!thread->depth && encoder->spans_predate))
		return true;
	// A function may have been entered before the recording began, or after it was muted.
	return (is_tail || exit & RECORD_FUNCTION) &&
	       frame_state(top_frame(thread)) != FRAME_NAMELESS &&
	       (is_tail || encoder->rules_changed || !has_open_function(thread));
}

void nesting_exit(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks)
{
	struct match match = match_exit(stack_of(thread), record);

	nesting_unwind(encoder, thread, match.keep, ticks);
	clear_doubt(encoder, thread, &frames_of(thread)[match.depth], true);
	if (match.state) {
		frame_set_state(thread, match.depth, match.state);
		return;
	}
	if (!match.depth && (uint32_t)record == RECORD_RETURN)
		stamps_end_chain(encoder, thread, ticks);
	if (!match.depth && may_be_unmatched(encoder, thread, record))
		return;

	uint64_t delta = encoder_advance(encoder, thread, ticks);

	if (match.depth || frame_state(top_frame(thread)) == FRAME_NAMELESS) {
		put_exit(encoder, thread, delta);
	} else {
		encoder_mark(encoder, thread, delta, MARK_STRAY, record_site(record), 0,
			     text_of(""));
		count_event(encoder);
	}
}

void nesting_land(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		  uint64_t ticks)
{
	size_t keep = match_landing(stack_of(thread), record);
	size_t doubts = match_doubt(frames_of(thread), thread->depth, keep, record);

	// What such a function jumped to has been hidden meanwhile, and has not returned.
	for (size_t at = thread->depth; at > keep; at--)
		if (frame_state(&frames_of(thread)[at]) == FRAME_TAIL_CALLING)
			frame_set_state(thread, at, FRAME_AWAY);
	nesting_unwind(encoder, thread, keep, ticks);
	if (thread->doubted_at != thread->next_id)
		thread->new_doubts = 0;
	thread->doubted_at = thread->next_id;
	thread->new_doubts += doubts;
	encoder->doubts += (int64_t)doubts;
}
