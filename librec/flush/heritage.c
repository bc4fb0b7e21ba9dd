#include "flush/heritage.h"

#include "common/encode/match.h"
#include "thread/self.h"

// In the list, before so many bytes of records, innermost first.
struct heir {
	struct flow *flow;
	uint64_t recording, number;
	size_t size;
};

// Frames that have had their exit are no use to a child, and those outside one that has no name
// would be false parents.
static void put_frames(struct heritage *heritage, const struct thread_encoder *thread)
{
	size_t depth = thread->depth;

	for (; depth && record_site(frames_of(thread)[depth].record); depth--) {
		uint64_t enter = frames_of(thread)[depth].record;
		uint32_t state = enter & FRAME_STATE_MASK;
		uint64_t away = (enter & ~(uint64_t)RECORD_KIND_MASK) | RECORD_AWAY;

		enter &= ~(uint64_t)FRAME_STATE_MASK;
		if (state == FRAME_AWAY || state == FRAME_JUMPED)
			buffer_put(&heritage->list, &away, sizeof(away));
		if (state != FRAME_CLOSING && state != FRAME_TAIL_CALLING)
			buffer_put(&heritage->list, &enter, sizeof(enter));
	}
	heritage->is_cut |= depth > 0;
}

void heritage_add(struct heritage *heritage, const struct consumer *consumer)
{
	const struct recording *recording = recording_get();
	const struct thread_encoder *thread = &consumer->thread;
	struct buffer *list = &heritage->list;
	size_t start = list->size;

	if (!recording || !thread->depth)
		return;

	struct heir heir = { recording_owner((uint32_t)thread->ring), recording->number,
			     thread->number };

	buffer_put(list, &heir, sizeof(heir));
	put_frames(heritage, thread);
	heir.size = list->size - start - sizeof(heir);
	if (!list->failed)
		memcpy(list->data + start, &heir, sizeof(heir));
}

void heritage_hand_out(struct heritage *heritage)
{
	struct cursor list = cursor_of(buffer_text(&heritage->list));

	while (list.left && !heritage->list.failed) {
		struct heir heir;

		memcpy(&heir, cursor_take(&list, sizeof(heir)).data, sizeof(heir));

		struct text records = cursor_take(&list, heir.size);
		struct flow *flow = heir.flow;

		if (flow->numbered_in != heir.recording || flow->number != heir.number ||
		    flow->still_since >= fork_count)
			continue;
		flow->inherited = records;
		flow->inherited_at = stop_count;
	}
	*heritage = (struct heritage){ 0 };
}
