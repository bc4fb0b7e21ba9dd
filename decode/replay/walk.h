// The replay engine: a walk turns one thread's chunks into events, and a replay does so for every
// selected thread of a run. Memory follows the depth of the stack, never the number of events.
//
// Enters and exits always pair up and nest, and a thread's times never decrease. Where the trace
// holds no record for one, the walk supplies it and says so in the frame's flags.
#pragma once

#include "common/format/values.h"
#include "read/run.h"

enum frame_flag {
	// No record stands behind the enter:
	FRAME_EARLIER = 1 << 0,   // it began before the window, or in a part that is missing
	FRAME_INHERITED = 1 << 1, // it began in the parent process
	FRAME_UNKNOWN = 1 << 2,   // its enter was dropped, and its name with it
	// No record stands behind the exit:
	FRAME_OPEN = 1 << 3,      // the trace ends inside it
	FRAME_LATER = 1 << 4,     // the window ends inside it
	FRAME_UNWOUND = 1 << 5,   // left by a jump, an exception or an outer span's exit
	FRAME_EXIT_LOST = 1 << 6, // its exit was dropped, or is in a part that is missing
	// Its duration cannot be trusted:
	FRAME_CLOCK_JUMP = 1 << 7,

	FRAME_NO_ENTER = FRAME_EARLIER | FRAME_INHERITED | FRAME_UNKNOWN,
	FRAME_NO_EXIT = FRAME_OPEN | FRAME_LATER | FRAME_UNWOUND | FRAME_EXIT_LOST,
};

// One span. Pointers to frames last until the next event of the same walk.
struct frame {
	const struct site *site;
	uint64_t id;        // from 1 in each thread, whatever is selected
	uint64_t start;     // within the window
	uint64_t end;       // likewise; set by the exit, or from the enter on with `lookahead`
	uint64_t children;  // time in the selected frames directly below it, so far
	uint64_t begun;     // its start, whatever the window
	uint64_t suspended; // of its time in the window, how long its task did not run; set by the
			    // exit
	uint64_t user;      // the consumer's; zero at the enter
	uint32_t flags;     // those about the exit are set when `end` is
	uint32_t depth;     // among selected frames; 1 is a root
	uint32_t name;      // site->name->index, without the two loads
};

enum event_kind {
	EVENT_ENTER,
	EVENT_EXIT,
	EVENT_MARK, // MARK_STRAY, MARK_GAP, or a note
};

// Where a link was made. Only REPLAY_BY_LINK gives these; they last as long as the replay.
struct link {
	const struct thread *thread; // NULL until it is made
	uint64_t user;               // the consumer's; zero at MARK_LINK_MADE
	uint32_t depth;              // of the selected frame that made it
	uint32_t state;              // the walk's
};

struct mark {
	enum mark_kind kind;
	const struct site *site; // if the kind has one
	uint64_t count;
	struct text values; // for value_next()
	struct frame *span; // that it is about, if mark_is_about_span(); NULL if that had ended
	struct link *link;  // that it makes, takes up or leaves, by link
	bool repeats;       // a MARK_ERROR for a span that had one already
};

// Whether it is a gap in which marks were lost, or may have been.
static inline bool mark_hides_marks(const struct mark *mark)
{
	struct cursor values = cursor_of(mark->values);

	return mark->kind == MARK_GAP && (!values.left || value_next_uint(&values));
}

// Whether @mark gives its span an error status for the first time.
static inline bool mark_fails_span(const struct mark *mark)
{
	return mark->kind == MARK_ERROR && mark->span && !mark->repeats;
}

// For sets of kinds. Those that this reader does not know share one bit.
static inline uint64_t mark_bit(enum mark_kind kind)
{
	return 1ull << min_u64(kind, 63);
}

struct event {
	enum event_kind kind;
	uint64_t time;
	struct thread *thread;
	// The selected frames that are open, outermost first. At an enter or an exit, that frame is
	// the last of them.
	struct frame *stack;
	uint32_t depth;
	struct mark mark;
	// By link: the link that this enter or mark is directly under, or NULL. Its maker is the
	// logical parent, and frame->depth counts logical ancestors.
	const struct link *under;
	bool outside; // this enter or mark is not selected, and is given only as context
};

static inline struct frame *event_frame(const struct event *event)
{
	return event->depth ? &event->stack[event->depth - 1] : NULL;
}

static inline struct frame *event_parent(const struct event *event)
{
	return event->depth > 1 ? &event->stack[event->depth - 2] : NULL;
}

enum name_choice {
	NAME_HIDDEN = 1 << 0,       // leave it out; its children and its time go to its caller
	NAME_HIDDEN_BELOW = 1 << 1, // leave it out with all that it calls
	NAME_FOCUSED = 1 << 2,      // its outermost calls become the roots
};

// All zeroes selects everything.
struct selection {
	uint64_t from, to;    // a window of time, both ends included; `to` 0 is the end
	uint32_t depth;       // leave out deeper frames
	uint64_t min;         // leave out shorter calls
	const uint8_t *names; // enum name_choice by name index, or NULL
	bool focus;           // leave out all that is not under a focused name
	const bool *threads;  // by thread index, or NULL for all
	bool lookahead;       // know each frame's end at its enter; costs some speed
	// If set, by thread index: NULL, or the ids (uint64_t, rising) of spans. All that is not
	// under one of these spans is left out, and they become the roots.
	GArray *const *spans;
	// Give every mark, and every frame that is not hidden by name, with `outside` set on those
	// that are not selected. `depth` must be 0.
	bool context;
	struct links *links; // set by REPLAY_BY_LINK
};

// Whether it leaves out more than threads and times.
static inline bool selection_picks_frames(const struct selection *selection)
{
	return selection->depth || selection->min || selection->names || selection->spans ||
	       selection->links;
}

// For sorting `spans`.
int compare_span_ids(const void *a, const void *b);

// A time before which span @id of @thread did not begin, and not much more than a chunk before.
uint64_t thread_time_before(const struct thread *thread, uint64_t id);

// The start of the chunk before the one that holds @time, or 0: for a walk that needs a run-up.
uint64_t thread_time_ahead_of(const struct thread *thread, uint64_t time);

// CLOCK_REALTIME at @time of a run that is not logical, as the clock stood then.
uint64_t thread_real_time(const struct thread *thread, uint64_t time);

// @selection must outlive the walk.
struct walk *walk_create(struct thread *thread, const struct selection *selection);
void walk_destroy(struct walk *walk);

// The next event, valid until the next call, or NULL at the end.
const struct event *walk_next(struct walk *walk);

// Whether the walk has stopped only because a followed trace holds no more yet.
bool walk_may_go_on(const struct walk *walk);

// Whether its task is suspended after the last event, or before the first.
bool walk_is_suspended(const struct walk *walk);

// From 0 to 1.
double walk_share_done(const struct walk *walk);

enum replay_order {
	REPLAY_BY_THREAD, // one thread after another: the fastest
	REPLAY_BY_TIME, // threads interleaved; by thread in a logical run, which has no shared time
	// The logical tree: links are made before they are taken up, and the selection follows
	// them. The thread changes only after its end or a MARK_LINK.
	REPLAY_BY_LINK,
};

struct replay *replay_create(struct run *run, const struct selection *selection,
			     enum replay_order order);
void replay_destroy(struct replay *replay);

// The next event of any selected thread, valid until the next call, or NULL at the end.
const struct event *replay_next(struct replay *replay);

// After replay_next() has given NULL and run_update() has run, lets it give what is new. Spans that
// are open in a followed trace stay open meanwhile. The selection must not look ahead.
void replay_resume(struct replay *replay);

// Has replay_next() call @report now and then with the share of the work done, from 0 to 1.
void replay_on_progress(struct replay *replay, void (*report)(double done));
