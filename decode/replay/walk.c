#include "replay/walk.h"

#include "base/order.h"
#include "replay/links.h"
#include "replay/probe_clock.h"
#include "replay/scan.h"

// A walk that filters keeps the selected frames on a second stack. These bits go in the `user` of
// the scan's own frames.
enum {
	SHOWN = 1 << 0,
	IN_FOCUS = 1 << 1,
	IN_SPAN = 1 << 2,
	BARRED = 1 << 3, // and so is all below it
};

#define SHOWN_AT_SHIFT 8 // above those, a shown frame's place in the second stack

struct walk {
	struct scan scan;
	const struct selection *selection;
	struct event event;
	GArray *shown; // struct frame
	uint32_t depth;
	struct links *links; // NULL unless it goes by link
	uint64_t last_id;    // no span after this one can become a root
	struct probe_cost cost;
	struct probe_clock probes;
	GArray *probes_at; // uint64_t: that clock at the enter of each shown frame
};

// With `spans`, only the stretch from the first of them to the last need be read.
static void narrow(struct walk *walk, struct unpacker *unpacker, const struct thread *thread,
		   struct selection *stretch)
{
	const GArray *ids = stretch->spans[thread->index];

	walk->last_id = ids && ids->len ? g_array_index(ids, uint64_t, ids->len - 1) : 0;
	if (walk->last_id)
		stretch->from =
			max_u64(stretch->from, thread_time_before(unpacker, thread,
								  g_array_index(ids, uint64_t, 0)));
	else
		stretch->from = 0;
}

struct walk *walk_create(struct walker *walker, const struct thread *thread,
			 const struct selection *selection)
{
	struct walk *walk = g_new(struct walk, 1);
	struct selection stretch = *selection;

	walk->last_id = UINT64_MAX;
	if (selection->spans && !selection->links && !selection->context)
		narrow(walk, &walker->unpacker, thread, &stretch);
	scan_init(&walk->scan, walker, thread, &stretch);
	walk->scan.finished |= !walk->last_id;
	walk->selection = selection;
	walk->scan.is_filtered = selection_picks_frames(selection) || selection->less_probes ||
				 (selection->calls_only && thread->inherits);
	walk->cost =
		walk->scan.is_filtered ? trace_probe_cost(thread->trace) : (struct probe_cost){ 0 };
	walk->probes = (struct probe_clock){ 0 };
	if (selection->less_probes)
		walk->probes.cost = walk->cost;
	walk->probes_at = g_array_new(false, false, sizeof(uint64_t));
	walk->links = selection->links;
	walk->event = (struct event){ .thread = thread, .clocks = &walk->scan.clocks.placed };
	walk->shown = g_array_new(false, false, sizeof(struct frame));
	walk->depth = 0;
	return walk;
}

void walk_destroy(struct walk *walk)
{
	if (!walk)
		return;
	scan_deinit(&walk->scan);
	g_array_unref(walk->shown);
	g_array_unref(walk->probes_at);
	g_free(walk);
}

static bool is_chosen_span(const struct walk *walk, const struct frame *frame)
{
	GArray *ids = walk->selection->spans[walk->event.thread->index];

	return ids && g_array_binary_search(ids, &frame->id, compare_u64_at, NULL);
}

// What lies above a new frame or a mark.
struct above {
	uint64_t state;
	uint32_t depth; // selected ancestors
};

// Also sets the event's `under`. @scan_depth is the number of the scan's frames above.
static inline struct above look_up(struct walk *walk, uint32_t scan_depth)
{
	const struct taken_link *taken =
		unlikely(walk->links) ? links_innermost(walk->links, walk->event.thread) : NULL;
	struct above above = { scan_depth ? walk->scan.stack[scan_depth - 1].user : 0,
			       walk->depth ? walk->event.stack[walk->depth - 1].depth : 0 };

	walk->event.under = NULL;
	if (!taken || !taken->link->thread)
		return above;
	if (taken->depth == scan_depth)
		above.state = taken->link->state;
	if (taken->selected_depth == walk->depth) {
		walk->event.under = taken->link;
		above.depth = taken->link->depth;
	}
	return above;
}

static uint8_t choice_of(const struct selection *selection, const struct frame *frame)
{
	uint8_t choice = selection->names ? selection->names[frame->site->name->index] : 0;

	return selection->calls_only && !frame_is_call(frame) ? choice | NAME_HIDDEN : choice;
}

static uint64_t judge(const struct walk *walk, const struct frame *frame, struct above above)
{
	const struct selection *selection = walk->selection;
	uint8_t choice = choice_of(selection, frame);
	bool in_focus = !selection->focus || above.state & IN_FOCUS || choice & NAME_FOCUSED;

	if (above.state & BARRED || choice & NAME_HIDDEN_BELOW ||
	    (selection->depth && above.depth >= selection->depth) ||
	    (selection->min && frame->end - frame->start < selection->min))
		return BARRED;
	if (selection->spans && !(above.state & IN_SPAN) && !is_chosen_span(walk, frame))
		return in_focus ? IN_FOCUS : 0;
	if (!in_focus)
		return IN_SPAN;
	return IN_SPAN | IN_FOCUS | (choice & NAME_HIDDEN ? 0 : SHOWN);
}

static bool select_enter(struct walk *walk, const struct event *event)
{
	struct frame *frame = &event->stack[event->depth - 1];
	struct above above = look_up(walk, event->depth - 1);

	frame->user = judge(walk, frame, above);
	walk->event.outside = !(frame->user & SHOWN);
	if (walk->selection->context && !(choice_of(walk->selection, frame) & NAME_HIDDEN))
		frame->user |= SHOWN;
	if (frame->id > walk->last_id && !(frame->user & IN_SPAN) && !walk->depth &&
	    !(above.state & (IN_SPAN | BARRED)))
		scan_abandon(&walk->scan);
	if (!(frame->user & SHOWN))
		return false;
	if (walk->depth == walk->shown->len) {
		g_array_set_size(walk->shown, 2 * walk->depth + 16);
		g_array_set_size(walk->probes_at, walk->shown->len);
	}
	g_array_index(walk->probes_at, uint64_t, walk->depth) = walk->probes.ns;
	walk->event.stack = &g_array_index(walk->shown, struct frame, 0);

	struct frame *shown = &walk->event.stack[walk->depth];

	frame_begin(shown, above.depth + 1, frame->site, frame->name, frame->id, frame->start);
	shown->end = frame->end;
	shown->begun = frame->begun;
	shown->flags = frame->flags;
	frame->user |= (uint64_t)walk->depth << SHOWN_AT_SHIFT;
	walk->event.depth = ++walk->depth;
	return true;
}

static bool select_exit(struct walk *walk, const struct event *event)
{
	const struct frame *frame = event_frame(event);

	if (unlikely(walk->links) && links_innermost(walk->links, event->thread))
		links_take(walk->links, event);
	if (!(frame->user & SHOWN))
		return false;
	walk->event.depth = walk->depth--;

	struct frame *shown = &walk->event.stack[walk->depth];

	shown->end = frame->end;
	shown->flags = frame->flags;
	oddities_add_exit(&walk->scan.walker->anomalies.local, shown);
	shown->times.total = frame->times.total - walk->probes.ns +
			     g_array_index(walk->probes_at, uint64_t, walk->depth);
	shown->times.self += shown->times.total;
	shown->times.suspended = frame->times.suspended;
	if (unlikely(walk->scan.has_shares)) {
		shown->times.sched = frame->times.sched;
		times_close_away(&shown->times, walk->depth ? &shown[-1].times : NULL);
	}
	if (walk->depth)
		shown[-1].times.self -= shown->times.total;
	return true;
}

// Return: false for an id that is made again, which only a damaged trace has. The first counts.
static bool follow_link(struct walk *walk, const struct event *event, struct above above)
{
	struct link *link = pairs_get(walk->links->made, event->thread->trace->index,
				      mark_number(&event->mark), sizeof(*link));
	struct taken_link *taken = links_innermost(walk->links, event->thread);

	walk->event.mark.link = link;
	if (event->mark.kind == MARK_LINK) {
		taken->link = link;
		taken->selected_depth = walk->depth;
	} else if (event->mark.kind == MARK_LINK_MADE) {
		if (link->thread)
			return false;
		link->thread = event->thread;
		link->depth = above.depth;
		link->state = above.state & (IN_FOCUS | IN_SPAN | BARRED);
	}
	return true;
}

static bool is_selected(const struct selection *selection, uint64_t state)
{
	return !(state & BARRED) && (!selection->focus || state & IN_FOCUS) &&
	       (!selection->spans || state & IN_SPAN);
}

static bool select_mark(struct walk *walk, const struct event *event)
{
	const struct selection *selection = walk->selection;
	struct above above = look_up(walk, event->depth);
	const struct frame *span = event->mark.span;
	struct anomalies *met = &walk->scan.walker->anomalies;
	enum mark_kind kind = event->mark.kind;

	walk->event.mark = event->mark;
	walk->event.depth = walk->depth;
	walk->event.outside = !is_selected(selection, span ? span->user : above.state);
	// What happens in a call that is left out is still part of its selected caller.
	if (walk->depth || !walk->event.outside)
		oddities_add_mark(&met->local, &event->mark);
	met->inherited_values += span && selection->calls_only && !frame_is_call(span);
	if (span && span->user & SHOWN)
		walk->event.mark.span = &walk->event.stack[span->user >> SHOWN_AT_SHIFT];
	if (span)
		return span->user & SHOWN;
	if (walk->links)
		links_take(walk->links, event);
	if (walk->links && kind >= MARK_LINK_MADE && kind <= MARK_UNLINK)
		return follow_link(walk, event, above);
	// A gap is given wherever it is, since the lost events may have been selected ones.
	return !walk->event.outside || kind == MARK_GAP || selection->context;
}

static __attribute__((noinline)) const struct event *select_next(struct walk *walk)
{
	const struct event *event;

	walk->event.left_out_ps = 0;
	while ((event = scan_next(&walk->scan))) {
		if (unlikely(walk->probes.cost.stamped_ps))
			probe_clock_take(&walk->probes, event,
					 event->time - scan_clocks(&walk->scan).suspended);
		if (event->kind == EVENT_ENTER  ? select_enter(walk, event)
		    : event->kind == EVENT_EXIT ? select_exit(walk, event)
						: select_mark(walk, event)) {
			walk->event.kind = event->kind;
			walk->event.time = event->time;
			return &walk->event;
		}
		if (event->kind == EVENT_MARK)
			walk->event.left_out_ps +=
				probe_cost_of_mark(&event->mark, walk->cost.stamped_ps);
		else if (frame_is_call(event_frame(event)))
			walk->event.left_out_ps +=
				probe_cost_of(walk->cost, event_frame(event)->site->name);
	}
	return NULL;
}

// Kept out of walk_next(), which then saves no registers before it jumps.
static __attribute__((noinline)) const struct event *unfiltered_next(struct walk *walk)
{
	return scan_next(&walk->scan);
}

const struct event *walk_next(struct walk *walk)
{
	return walk->scan.is_filtered ? select_next(walk) : unfiltered_next(walk);
}

struct scan *walk_plain_scan(struct walk *walk)
{
	return walk->scan.is_filtered || walk->selection->every_event ? NULL : &walk->scan;
}

bool walk_may_go_on(const struct walk *walk)
{
	const struct scan *scan = &walk->scan;

	return !scan->finished && (scan->depth || !scan->thread->ended);
}

bool walk_is_suspended(const struct walk *walk)
{
	return walk->scan.is_suspended;
}

struct shares walk_clocks(const struct walk *walk)
{
	return walk->scan.clocks.placed;
}
