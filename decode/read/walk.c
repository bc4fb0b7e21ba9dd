#include "read/walk.h"

#include "read/track.h"

// In the `user` of the track's own frames, when the walk keeps a second stack of the selected ones.
enum {
	SHOWN = 1 << 0,
	IN_FOCUS = 1 << 1,
	IN_SPAN = 1 << 2,
	BARRED = 1 << 3, // and so is all below it
};

#define SHOWN_AT_SHIFT 8 // above those, a shown frame's place in the second stack

struct walk {
	struct track track;
	const struct selection *selection;
	bool selects;
	struct event event;
	GArray *shown; // struct frame
	uint32_t depth;
};

struct walk *walk_create(struct thread *thread, const struct selection *selection)
{
	struct walk *walk = g_new(struct walk, 1);

	track_init(&walk->track, thread, selection);
	walk->selection = selection;
	walk->selects = selection->depth || selection->min || selection->names || selection->spans;
	walk->event = (struct event){ .thread = thread };
	walk->shown = g_array_new(false, false, sizeof(struct frame));
	walk->depth = 0;
	return walk;
}

void walk_destroy(struct walk *walk)
{
	if (!walk)
		return;
	track_deinit(&walk->track);
	g_array_unref(walk->shown);
	g_free(walk);
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool is_chosen_span(const struct walk *walk, const struct frame *frame)
{
	GArray *ids = walk->selection->spans[walk->event.thread->index];

	return ids && g_array_binary_search(ids, &frame->id, compare_ids, NULL);
}

static uint64_t judge(const struct walk *walk, const struct frame *frame, uint64_t parent)
{
	const struct selection *selection = walk->selection;
	uint8_t choice = selection->names ? selection->names[frame->site->name->index] : 0;
	bool in_focus = !selection->focus || parent & IN_FOCUS || choice & NAME_FOCUSED;

	if (parent & BARRED || choice & NAME_HIDDEN_BELOW ||
	    (selection->depth && walk->depth >= selection->depth) ||
	    (selection->min && frame->end - frame->start < selection->min))
		return BARRED;
	if (selection->spans && !(parent & IN_SPAN) && !is_chosen_span(walk, frame))
		return in_focus ? IN_FOCUS : 0;
	if (!in_focus)
		return IN_SPAN;
	return IN_SPAN | IN_FOCUS | (choice & NAME_HIDDEN ? 0 : SHOWN);
}

static bool select_enter(struct walk *walk, const struct event *event)
{
	struct frame *frame = event_frame(event);

	frame->user = judge(walk, frame, event->depth > 1 ? frame[-1].user : 0);
	if (!(frame->user & SHOWN))
		return false;
	if (walk->depth == walk->shown->len)
		g_array_set_size(walk->shown, 2 * walk->depth + 16);
	walk->event.stack = &g_array_index(walk->shown, struct frame, 0);

	struct frame *shown = &walk->event.stack[walk->depth];

	*shown = *frame;
	shown->user = 0;
	frame->user |= (uint64_t)walk->depth << SHOWN_AT_SHIFT;
	shown->depth = walk->event.depth = ++walk->depth;
	return true;
}

static bool select_exit(struct walk *walk, const struct event *event)
{
	const struct frame *frame = event_frame(event);

	if (!(frame->user & SHOWN))
		return false;
	walk->event.depth = walk->depth--;

	struct frame *shown = &walk->event.stack[walk->depth];

	shown->end = frame->end;
	shown->flags = frame->flags;
	shown->suspended = frame->suspended;
	if (walk->depth)
		shown[-1].children += shown->end - shown->start;
	return true;
}

// A gap is shown wherever it is, since it may have swallowed anything.
static bool select_mark(struct walk *walk, const struct event *event)
{
	uint64_t state = event->depth ? event_frame(event)->user : 0;
	const struct frame *span = event->mark.span;

	walk->event.mark = event->mark;
	walk->event.depth = walk->depth;
	if (span && span->user & SHOWN)
		walk->event.mark.span = &walk->event.stack[span->user >> SHOWN_AT_SHIFT];
	if (span)
		return span->user & SHOWN;
	return event->mark.kind == MARK_GAP ||
	       (!(state & BARRED) && (!walk->selection->focus || state & IN_FOCUS) &&
		(!walk->selection->spans || state & IN_SPAN));
}

static __attribute__((noinline)) const struct event *select_next(struct walk *walk)
{
	const struct event *event;

	while ((event = track_next(&walk->track))) {
		if (event->kind == EVENT_ENTER  ? select_enter(walk, event)
		    : event->kind == EVENT_EXIT ? select_exit(walk, event)
						: select_mark(walk, event)) {
			walk->event.kind = event->kind;
			walk->event.time = event->time;
			return &walk->event;
		}
	}
	return NULL;
}

const struct event *walk_next(struct walk *walk)
{
	return walk->selects ? select_next(walk) : track_next(&walk->track);
}

bool walk_may_go_on(const struct walk *walk)
{
	const struct track *track = &walk->track;

	return !track->finished && (track->depth || !track->thread->ended);
}

double walk_share_done(const struct walk *walk)
{
	return (double)walk->track.chunk / walk->track.thread->chunks->len;
}
