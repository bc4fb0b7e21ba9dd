#include "common/encode/calls.h"

static void push(struct chunk_calls *calls, uint64_t site, uint64_t id, uint64_t start)
{
	struct buffer *stack = &calls->stack;

	if (unlikely(stack->size + sizeof(struct chunk_call) > stack->capacity) &&
	    !buffer_reserve(stack, sizeof(struct chunk_call)))
		return;
	*(struct chunk_call *)(void *)(stack->data + stack->size) =
		(struct chunk_call){ (uint32_t)site, calls->step, id, start };
	stack->size += sizeof(struct chunk_call);
}

static bool pop(struct chunk_calls *calls, struct chunk_call *call, bool is_whole)
{
	if (!calls->stack.size || calls->stack.failed)
		return false;
	calls->stack.size -= sizeof(*call);
	*call = *(struct chunk_call *)(void *)(calls->stack.data + calls->stack.size);
	call->steps = calls->step - call->steps;
	call->end = max_u64(calls->now, call->start);
	call->is_whole = is_whole;
	return true;
}

void chunk_calls_begin(struct chunk_calls *calls, const struct encoder *encoder)
{
	struct cursor base = cursor_of(encoder->head.base);

	*calls = (struct chunk_calls){
		.encoder = encoder,
		.long_deltas = cursor_of(buffer_text(&encoder->long_deltas)),
		.extras = cursor_of(buffer_text(&encoder->extras)),
		.now = encoder->head.start,
		.next_id = encoder->head.first_id,
		.stack = { calls->stack.data, 0, calls->stack.capacity },
	};
	for (struct open_frame frame = { 0 }; frames_next(&base, &frame);)
		push(calls, record_site(frame.record), frame.id, frame.time);
}

static void take_mark(struct chunk_calls *calls)
{
	struct stored_mark mark;

	mark_next(&calls->extras, &mark);
	if (mark.kind == MARK_INHERITED)
		push(calls, mark.site, calls->next_id++, calls->now);
	if (mark.kind == MARK_GAP)
		calls->next_id += mark.count / 2;
	for (uint64_t i = 0; mark.kind == MARK_ENTERS_LOST && i < mark.count; i++)
		push(calls, SITE_UNKNOWN, calls->next_id++, calls->now);
	if (mark.kind == MARK_UNWOUND || mark.kind == MARK_EXITS_LOST)
		calls->ending = mark.count;
	calls->ending_whole = mark.kind == MARK_UNWOUND;
}

// Moves past a step, with `now` the earliest that it can have been at. Return: the latest.
static inline uint64_t take_time(struct chunk_calls *calls)
{
	const struct encoder *encoder = calls->encoder;

	if (encoder->sparse) {
		const struct stamp *next = &encoder->stamps[calls->stamp];

		if (next->step == calls->step++) {
			calls->now = encoder->head.start + next->elapsed;
			calls->stamp++;
		}
		return encoder->head.start + next->elapsed;
	}

	uint8_t delta = encoder->deltas[calls->step++];

	return calls->now += delta + (delta == DELTA_LONG ? cursor_varint(&calls->long_deltas) : 0);
}

bool chunk_calls_next(struct chunk_calls *calls, struct chunk_call *call)
{
	const struct encoder *encoder = calls->encoder;

	for (;;) {
		if (unlikely(calls->ending) && pop(calls, call, calls->ending_whole)) {
			calls->ending--;
			return true;
		}
		calls->ending = 0;
		if (calls->step == encoder->head.steps)
			return pop(calls, call, false);

		uint32_t code = encoder->codes[calls->step];
		uint64_t latest = take_time(calls);

		if (code > CODE_MARK)
			push(calls, code - 1, calls->next_id++, latest);
		else if (code == CODE_MARK)
			take_mark(calls);
		else if (pop(calls, call, true))
			return true;
	}
}
