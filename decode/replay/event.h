// What a replay gives: events, and the frames and marks in them.
//
// Enters and exits always pair up and nest, and a thread's times never decrease. Where the trace
// holds no record for an enter or an exit, the replay supplies one and sets a flag of the frame.
#pragma once

#include "common/format/sched.h"
#include "read/run.h"
#include "replay/times.h"

enum frame_flag {
	// The trace has no record of its enter:
	FRAME_EARLIER = 1 << 0,   // it began before the window or an attach, or in a missing part
	FRAME_INHERITED = 1 << 1, // it began in the parent process
	FRAME_UNKNOWN = 1 << 2,   // its enter was dropped, and its name with it
	// The trace has no record of its exit:
	FRAME_OPEN = 1 << 3,      // the trace ends inside it
	FRAME_LATER = 1 << 4,     // the window ends inside it
	FRAME_UNWOUND = 1 << 5,   // left by a jump, an exception or an outer span's exit
	FRAME_EXIT_LOST = 1 << 6, // its exit was dropped, or is in a part that is missing
	// Its duration cannot be trusted:
	FRAME_CLOCK_JUMP = 1 << 7,
	// Only name_flags() gives this one: its name was recorded without times for part of the
	// run.
	FRAME_ESTIMATED = 1 << 8,
	// Only tallies and call paths have this one: it called such a name, so its self time is
	// what estimates leave.
	FRAME_SELF_ESTIMATED = 1 << 9,

	FRAME_NO_ENTER = FRAME_EARLIER | FRAME_INHERITED | FRAME_UNKNOWN,
	FRAME_NO_EXIT = FRAME_OPEN | FRAME_LATER | FRAME_UNWOUND | FRAME_EXIT_LOST,
};

// One span. Pointers to frames last until the next event of the same walk.
struct frame {
	const struct site *site;
	uint64_t id;        // from 1 in each thread, whatever is selected
	uint64_t start;     // within the window
	uint64_t end;       // likewise; set by the exit, or from the enter on with `lookahead`
	uint64_t begun;     // its start, whatever the window
	struct times times; // within the window; complete at the exit
	uint64_t user;      // the consumer's; zero at the enter
	uint32_t flags;     // those about the exit are set when `end` is
	uint32_t depth;     // among selected frames; 1 is a root
	uint32_t name;      // site->name->index, without the two loads
};

// A frame that a forked child has inherited is none: the parent process has made that call.
static inline bool frame_is_call(const struct frame *frame)
{
	return !(frame->flags & FRAME_INHERITED);
}

static inline uint32_t name_flags(const struct name *name)
{
	return name->estimated ? FRAME_ESTIMATED : 0;
}

// Which times of a tally or a call path of @name, with @flags, are estimates: FRAME_ESTIMATED for
// all, FRAME_SELF_ESTIMATED for its self time alone, or 0.
static inline uint32_t estimate_flags(const struct name *name, uint32_t flags)
{
	return name_flags(name) ?: flags & FRAME_SELF_ESTIMATED;
}

// All that an output must say of @frame.
static inline uint32_t frame_shown_flags(const struct frame *frame)
{
	return frame->flags | name_flags(frame->site->name);
}

// Known once `end` is.
static inline uint64_t frame_duration(const struct frame *frame)
{
	return frame->end - frame->start;
}

enum event_kind {
	EVENT_ENTER,
	EVENT_EXIT,
	EVENT_MARK, // MARK_STRAY, MARK_GAP, or a kind from MARK_FIRST_OPTIONAL on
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

// The first value of @mark if that is an unsigned number, such as an address or a link; else 0.
static inline uint64_t mark_number(const struct mark *mark)
{
	struct cursor values = cursor_of(mark->values);

	return value_next_uint(&values);
}

static inline bool mark_is_about_lock(enum mark_kind kind)
{
	return (kind >= MARK_LOCK_WAIT && kind <= MARK_LOCK_RELEASE) || kind == MARK_LOCK_GIVE_UP;
}

static inline enum lock_mode mark_lock_mode(const struct mark *mark)
{
	struct cursor values = cursor_of(mark->values);

	value_next_uint(&values);
	return (enum lock_mode)min_u64(value_next_uint(&values), LOCK_SHARED);
}

// How many frames @mark opens, or if negative closes.
static inline int64_t mark_effect(const struct mark *mark)
{
	if (mark->kind == MARK_UNWOUND || mark->kind == MARK_EXITS_LOST)
		return -(int64_t)mark->count;
	return mark->kind == MARK_ENTERS_LOST ? (int64_t)mark->count : mark->kind == MARK_INHERITED;
}

// Whether @mark is a gap in which marks were lost, or may have been.
static inline bool mark_hides_marks(const struct mark *mark)
{
	return mark->kind == MARK_GAP && (!mark->values.size || mark_number(mark));
}

// Whether @mark gives a call an error status for the first time.
static inline bool mark_fails_span(const struct mark *mark)
{
	return mark->kind == MARK_ERROR && mark->span && frame_is_call(mark->span) &&
	       !mark->repeats;
}

// Whether @mark is one of REC_SCHED that a list of calls does without.
static inline bool mark_is_routine(const struct mark *mark)
{
	if (mark->kind != MARK_SCHED)
		return mark->kind == MARK_SWITCH;

	struct sched_sample sample = sched_sample_get(mark->values);

	return sample.sleeping + sample.runnable + sample.unknown < SCHED_GAP_NS;
}

// For sets of kinds. Those that this reader does not know share one bit.
static inline uint64_t mark_bit(enum mark_kind kind)
{
	return 1ull << min_u64(kind, 63);
}

struct event {
	enum event_kind kind;
	uint64_t time;
	const struct thread *thread;
	// The selected frames that are open, outermost first. At an enter or an exit, that frame is
	// the last of them.
	struct frame *stack;
	uint32_t depth;
	struct mark mark;
	// By link: the link that this enter or mark is directly under, or NULL. Its maker is the
	// logical parent, and frame->depth counts logical ancestors.
	const struct link *under;
	bool outside; // this enter or mark is not selected, and is given only as context
	// The probes' cost of the events that were left out since the event before.
	uint64_t left_out_ps;
	// The thread's shares so far. Only differences between its events mean anything.
	const struct shares *clocks;
};

static inline struct frame *event_frame(const struct event *event)
{
	return event->depth ? &event->stack[event->depth - 1] : NULL;
}

// How many frames were open just before @event.
static inline uint32_t event_depth_above(const struct event *event)
{
	return event->depth - (event->kind == EVENT_ENTER);
}

static inline struct frame *event_parent(const struct event *event)
{
	return event->depth > 1 ? &event->stack[event->depth - 2] : NULL;
}
