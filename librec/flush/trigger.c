#include "flush/trigger.h"

#include "code/function.h"
#include "policy/spans.h"

// A pass over one chunk's steps.
struct scan {
	struct trigger *trigger;
	const struct chunk_head *head;
	uint64_t now, next_id;
};

static bool is_culprit(const struct trigger *trigger, const struct open_frame *frame, uint64_t end)
{
	if (end - frame->time <= trigger->settings.longer_ns)
		return false;
	const struct function *function = function_of_site(record_site(frame->record));

	return function ? function->verdict.triggers
			: record_site(frame->record) < SITE_MAX &&
				  spans_verdict(record_site(frame->record)).triggers;
}

bool trigger_may_fire(const struct trigger *trigger, const struct encoder *encoder)
{
	const struct chunk_head *head = &encoder->head;
	struct cursor base = cursor_of(head->base);
	struct open_frame frame = { 0 };

	if (!trigger->settings.name[0] || !head->steps)
		return false;
	for (uint64_t depth = 1; frames_next(&base, &frame); depth++)
		if (depth > head->kept && is_culprit(trigger, &frame, head->end))
			return true;
	return head->end - head->start > trigger->settings.longer_ns;
}

static void push(struct scan *scan, uint64_t site)
{
	struct buffer *stack = &scan->trigger->stack;
	struct open_frame *frame = (void *)buffer_reserve(stack, sizeof(*frame));

	if (!frame)
		return;
	*frame = (struct open_frame){ record_word((uint32_t)site, 0), scan->next_id++, scan->now };
	stack->size += sizeof(*frame);
}

// @timed: it is known to end now.
static void pop(struct scan *scan, bool timed)
{
	struct trigger *trigger = scan->trigger;
	uint64_t end = scan->now;

	if (!trigger->stack.size || trigger->stack.failed)
		return;
	trigger->stack.size -= sizeof(struct open_frame);

	const struct open_frame *frame = (void *)(trigger->stack.data + trigger->stack.size);

	if (!timed || !is_culprit(trigger, frame, end) || frame->id < scan->head->jumped_below ||
	    trigger->culprit.thread || end < trigger->quiet_until ||
	    trigger->fired == trigger->settings.max)
		return;
	trigger->culprit = (struct culprit){ scan->head->thread, frame->id, frame->time, end };
	trigger->quiet_until = end + trigger->settings.cooldown_ns;
	trigger->fired++;
}

static void take_mark(struct scan *scan, struct cursor *extras)
{
	struct stored_mark mark;

	mark_next(extras, &mark);

	uint64_t kind = mark.kind, count = mark.count;

	if (kind == MARK_INHERITED)
		push(scan, mark.site);
	if (kind == MARK_GAP)
		scan->next_id += count / 2;
	for (uint64_t i = 0; kind == MARK_ENTERS_LOST && i < count; i++)
		push(scan, SITE_UNKNOWN);
	for (uint64_t i = 0; (kind == MARK_UNWOUND || kind == MARK_EXITS_LOST) && i < count; i++)
		pop(scan, kind == MARK_UNWOUND);
}

void trigger_scan(struct trigger *trigger, const struct encoder *encoder)
{
	struct scan scan = { trigger, &encoder->head, encoder->head.start, encoder->head.first_id };
	struct cursor base = cursor_of(encoder->head.base);
	struct cursor long_deltas = cursor_of(buffer_text(&encoder->long_deltas));
	struct cursor extras = cursor_of(buffer_text(&encoder->extras));

	if (trigger->fired == trigger->settings.max || encoder->head.end < trigger->quiet_until)
		return;
	trigger->stack.size = 0;
	for (struct open_frame frame = { 0 }; frames_next(&base, &frame);)
		buffer_put(&trigger->stack, &frame, sizeof(frame));
	for (size_t step = 0; step < encoder->head.steps; step++) {
		uint32_t code = encoder->codes[step];

		scan.now += encoder->deltas[step];
		if (encoder->deltas[step] == DELTA_LONG)
			scan.now += cursor_varint(&long_deltas);
		if (code == CODE_EXIT)
			pop(&scan, true);
		else if (code == CODE_MARK)
			take_mark(&scan, &extras);
		else
			push(&scan, code - 1);
	}
}
