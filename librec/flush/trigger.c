#include "flush/trigger.h"

#include "code/function.h"
#include "policy/spans.h"

static bool is_culprit(const struct trigger *trigger, uint32_t site, uint64_t ns)
{
	if (ns <= trigger->settings.longer_ns)
		return false;

	const struct function *function = function_of_site(site);

	return (function ? function->verdict : spans_verdict(site)).triggers;
}

bool trigger_may_fire(const struct trigger *trigger, const struct encoder *encoder)
{
	const struct chunk_head *head = &encoder->head;
	struct cursor base = cursor_of(head->base);
	struct open_frame frame = { 0 };

	if (!trigger->settings.name[0] || !head->steps)
		return false;
	for (uint64_t depth = 1; frames_next(&base, &frame); depth++)
		if (depth > head->kept &&
		    is_culprit(trigger, record_site(frame.record), head->end - frame.time))
			return true;
	return head->end - head->start > trigger->settings.longer_ns;
}

void trigger_scan(struct trigger *trigger, const struct encoder *encoder)
{
	const struct chunk_head *head = &encoder->head;
	struct chunk_call call;

	if (head->end < trigger->quiet_until)
		return;
	chunk_calls_begin(&trigger->calls, encoder);
	while (!trigger->culprit.thread && trigger->fired < trigger->settings.max &&
	       chunk_calls_next(&trigger->calls, &call)) {
		if (!call.is_whole || !is_culprit(trigger, call.site, call.end - call.start) ||
		    call.id < head->jumped_below || call.end < trigger->quiet_until)
			continue;
		trigger->culprit = (struct culprit){ head->thread, call.id, call.start, call.end };
		trigger->quiet_until = call.end + trigger->settings.cooldown_ns;
		trigger->fired++;
	}
}
