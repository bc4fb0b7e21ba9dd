#include "flush/trigger.h"

#include "code/function.h"
#include "common/encode/match.h"
#include "recording/rcu.h"

// Ids grow with the time of the enter, so spans pass a trigger's limit in the order of their ids.
struct watched_thread {
	uint64_t number;
	uint32_t version;
	uint64_t seen_below; // spans with lower ids had begun by the last look
	// Open spans with lower ids can fire no more, unless policy_triggers_match_count() has
	// grown.
	uint64_t settled_below, match_count;
	// By trigger: open spans with lower ids that are past its limit have had their snapshot.
	uint64_t done_below[TRIGGERS_MAX];
};

#define EACH_BIT(index, bits)                                                                      \
	for (uint32_t left = (bits), index; left && (index = (uint32_t)__builtin_ctz(left), true); \
	     left &= left - 1)

void triggers_deinit(struct triggers *triggers)
{
	buffer_deinit(&triggers->firings);
	sparse_deinit(&triggers->threads, sizeof(struct watched_thread));
	chunk_calls_deinit(&triggers->calls);
}

void triggers_update(struct triggers *triggers)
{
	const struct trigger_list *list = &triggers->in_force.list;

	if (triggers->in_force.version == policy_triggers_version())
		return;
	rcu_enter();
	triggers->in_force = *policy_triggers();
	rcu_exit();
	triggers->least_ns = UINT64_MAX;
	triggers->open_bits = 0;
	for (uint32_t i = 0; i < list->count; i++) {
		triggers->states[i] =
			(struct trigger){ .quiet_until = triggers->in_force.since_ns };
		triggers->least_ns = min_u64(triggers->least_ns, list->items[i].longer_ns);
		triggers->open_bits |= (uint32_t)list->items[i].open << i;
	}
}

// A bit for each trigger that names @site.
static uint32_t naming(const struct triggers *triggers, uint32_t site)
{
	const struct function *function = function_of_site(site);

	return policy_triggers_of(function ? function->site : site, triggers->in_force.version);
}

// A bit for each trigger for which a span of @site that takes @ns is too long.
static uint32_t exceeded_by(const struct triggers *triggers, uint32_t site, uint64_t ns)
{
	uint32_t bits = ns > triggers->least_ns ? naming(triggers, site) : 0;

	EACH_BIT (i, bits)
		if (ns <= triggers->in_force.list.items[i].longer_ns)
			bits &= ~(1u << i);
	return bits;
}

// Return: false if trigger @index cannot fire at the @entry's end.
static bool fire(struct triggers *triggers, uint32_t index, struct firing_entry entry)
{
	const struct trigger_settings *settings = &triggers->in_force.list.items[index];
	struct trigger *trigger = &triggers->states[index];

	if (trigger->is_owed || trigger->fired >= settings->max ||
	    entry.end_ns < trigger->quiet_until ||
	    !buffer_reserve(&triggers->firings, sizeof(struct firing)))
		return false;

	struct firing firing = { entry,
				 *settings,
				 entry.start_ns - min_u64(entry.start_ns, settings->before_ns),
				 entry.end_ns + settings->after_ns,
				 triggers->in_force.version,
				 index };

	buffer_put(&triggers->firings, &firing, sizeof(firing));
	trigger->is_owed = true;
	trigger->quiet_until = entry.end_ns + settings->cooldown_ns;
	trigger->fired++;
	triggers->fired++;
	return true;
}

static bool is_current(const struct triggers *triggers, const struct watched_thread *watched,
		       uint64_t thread)
{
	return watched && watched->number == thread &&
	       watched->version == triggers->in_force.version;
}

bool triggers_may_fire(const struct triggers *triggers, const struct encoder *encoder)
{
	const struct chunk_head *head = &encoder->head;
	struct cursor base = cursor_of(head->base);
	struct open_frame frame = { 0 };

	if (!triggers->in_force.list.count || !head->steps)
		return false;
	for (uint64_t depth = 1; frames_next(&base, &frame); depth++)
		if (depth > head->kept &&
		    exceeded_by(triggers, record_site(frame.record), head->end - frame.time))
			return true;
	return head->end - head->start > triggers->least_ns;
}

void triggers_scan(struct triggers *triggers, const struct encoder *encoder)
{
	const struct chunk_head *head = &encoder->head;
	const struct watched_thread *watched =
		sparse_find(&triggers->threads, (uint32_t)head->ring, sizeof(*watched));
	uint32_t ready = 0;

	for (uint32_t i = 0; i < triggers->in_force.list.count; i++)
		if (head->end >= triggers->states[i].quiet_until &&
		    triggers->states[i].fired < triggers->in_force.list.items[i].max)
			ready |= 1u << i;
	if (!ready)
		return;
	if (!is_current(triggers, watched, head->thread))
		watched = NULL;
	chunk_calls_begin(&triggers->calls, encoder);
	for (struct chunk_call call; chunk_calls_next(&triggers->calls, &call);) {
		if (!call.is_whole || call.id < head->jumped_below)
			continue;
		EACH_BIT (i, exceeded_by(triggers, call.site, call.end - call.start))
			if (!watched || call.id >= watched->done_below[i])
				fire(triggers, i,
				     (struct firing_entry){ head->thread, call.id, call.site,
							    call.start, call.end });
	}
}

// Whether @frame, of @thread, is known to be open, and since when.
static bool is_surely_open(const struct triggers *triggers, const struct thread_encoder *thread,
			   const struct open_frame *frame)
{
	uint32_t state = frame_state(frame);

	// A forked child seldom returns from the spans that its parent was in.
	if (frame->id < thread->inherited_below && !triggers->is_attached)
		return false;
	return state != FRAME_CLOSING && state != FRAME_TAIL_CALLING &&
	       !frame_is_in_doubt(frame->record) && frame->id >= thread->jumped_below;
}

// Spans that hang together, as in a deadlock, need only the one snapshot.
static bool has_just_fired(const struct triggers *triggers, uint32_t index, uint64_t now_ns)
{
	uint64_t cooldown_ns = triggers->in_force.list.items[index].cooldown_ns;

	return cooldown_ns && triggers->states[index].quiet_until == now_ns + cooldown_ns;
}

// Return: whether @frame may still fire a trigger while it is open.
static bool look_at(struct triggers *triggers, const struct thread_encoder *thread,
		    struct watched_thread *watched, const struct open_frame *frame, uint64_t now_ns)
{
	struct firing_entry entry = { thread->number, frame->id, record_site(frame->record),
				      frame->time,    now_ns,    .open = true };
	bool waits = false;

	EACH_BIT (i, naming(triggers, (uint32_t)entry.site) & triggers->open_bits) {
		const struct trigger_settings *settings = &triggers->in_force.list.items[i];

		if (frame->id < watched->done_below[i])
			continue;
		if (now_ns - frame->time > settings->longer_ns &&
		    is_surely_open(triggers, thread, frame) &&
		    (has_just_fired(triggers, i, now_ns) || fire(triggers, i, entry)))
			watched->done_below[i] = frame->id + 1;
		else
			waits |= triggers->states[i].fired < settings->max;
	}
	return waits;
}

void triggers_look(struct triggers *triggers, const struct consumer *consumer, uint64_t now_ns)
{
	const struct thread_encoder *thread = &consumer->thread;
	struct watched_thread *watched =
		thread->depth && !consumer->has_overrun
			? sparse_get(&triggers->threads, (uint32_t)thread->ring, sizeof(*watched))
			: NULL;

	if (!watched)
		return;
	if (!is_current(triggers, watched, thread->number))
		*watched = (struct watched_thread){ thread->number, triggers->in_force.version };

	// The start of a bare record is an estimate, which a starved watcher makes too early.
	uint64_t sure_below =
		consumer->reader.rings->is_adaptive ? watched->seen_below : UINT64_MAX;
	uint64_t match_count = policy_triggers_match_count();
	size_t at = thread->depth;
	bool waits = false;

	if (watched->match_count != match_count)
		watched->settled_below = 0;
	watched->match_count = match_count;
	watched->seen_below = thread->next_id;
	// Most threads of a large program sleep under frames that have been looked at before.
	while (at && frames_of(thread)[at].id >= watched->settled_below)
		at--;
	while (++at <= thread->depth) {
		const struct open_frame *frame = &frames_of(thread)[at];

		if (now_ns - min_u64(now_ns, frame->time) <= triggers->least_ns ||
		    frame->id >= sure_below)
			break;
		waits |= look_at(triggers, thread, watched, frame, now_ns);
		if (!waits)
			watched->settled_below = frame->id + 1;
	}
}

static struct firing *first_due(const struct triggers *triggers)
{
	struct firing *firings = (void *)triggers->firings.data, *first = NULL;

	for (size_t i = 0; i < triggers->firings.size / sizeof(*firings); i++)
		if (!first || firings[i].due_ns < first->due_ns)
			first = &firings[i];
	return first;
}

uint64_t triggers_due_ns(const struct triggers *triggers)
{
	const struct firing *first = first_due(triggers);

	return first ? first->due_ns : UINT64_MAX;
}

bool triggers_take_due(struct triggers *triggers, uint64_t now_ns, struct firing *firing)
{
	struct firing *first = first_due(triggers);

	if (!first || first->due_ns > now_ns)
		return false;
	*firing = *first;
	triggers->firings.size -= sizeof(*first);
	memmove(first, first + 1,
		(size_t)(triggers->firings.data + triggers->firings.size - (uint8_t *)first));
	if (firing->version == triggers->in_force.version)
		triggers->states[firing->index].is_owed = false;
	return true;
}
