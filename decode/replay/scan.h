// A scan gives all of one thread's events within a window of time. A walk selects among them.
#pragma once

#include "replay/lookahead.h"
#include "replay/walker.h"

struct scan {
	struct event event;
	struct walker *walker;
	const struct thread *thread;
	struct frame *stack; // stack[-1] stands in for the parent of the roots
	uint32_t depth, capacity;
	uint64_t now, limit; // no event is later than the limit
	uint64_t window_end;
	uint64_t next_id;
	bool lookahead;
	bool seeking; // events go unseen, and running out of them closes nothing
	bool finished;
	bool is_filtered; // by its walk, which then counts the oddities

	struct steps steps;
	size_t chunk;               // the next to load
	size_t stop;                // events run out before this chunk, which closes nothing
	size_t step, mark;          // the next to take
	size_t plain_end;           // steps before this are within the limit, and nothing is due
	uint64_t sequence, ordinal; // reached so far
	uint64_t jumped_below;
	bool is_suspended;
	uint64_t suspended;    // the time in all suspensions that are over
	uint64_t suspended_at; // when `is_suspended` last changed
	bool has_shares;       // the run was recorded with REC_SCHED
	struct share_clocks clocks;

	// The events that are queued to come before the next step, in this order.
	uint32_t reopening, reopened; // enters of frames that began before the window
	bool gap_due;
	struct mark gap;
	uint32_t close_to, close_flags; // exits, down to this depth, if there are flags
	GArray *incoming;               // enters: struct frame
	size_t incoming_at;

	GArray *failed; // by depth, the id of the last span there to have an error; or NULL
	struct lookahead ahead;
	struct anomalies unseen; // met while seeking
};

void scan_init(struct scan *scan, struct walker *walker, const struct thread *thread,
	       const struct selection *selection);
void scan_deinit(struct scan *scan);

// Rebuilds the stack of a new scan as it is before @target, from the heads since a key chunk.
void scan_skip_to_chunk(struct scan *scan, size_t target);

// The same, for a reader that takes over from another: a frame whose enter is in an earlier chunk
// is not flagged.
void scan_begin_within(struct scan *scan, size_t chunk);

// Whether @frame, which is open, has had an error.
static inline bool scan_has_failed(const struct scan *scan, const struct frame *frame)
{
	return scan->failed && frame->depth < scan->failed->len && frame->id &&
	       g_array_index(scan->failed, uint64_t, frame->depth) == frame->id;
}

// Gives no more events, not even the exits of the frames that are open.
static inline void scan_abandon(struct scan *scan)
{
	scan->finished = true;
	scan->plain_end = scan->reopened = scan->close_flags = 0;
}

const struct event *scan_next_slowly(struct scan *scan);
void scan_grow(struct scan *scan);
void scan_set_end(struct scan *scan, struct frame *frame);

// With `lookahead`: whether the next frame to begin has a recorded exit within the window.
static inline bool scan_exit_is_ahead(const struct scan *scan)
{
	struct span_end end = lookahead_peek(&scan->ahead);

	return !end.flags && end.end <= scan->window_end;
}

// For each share of a frame's time, a clock that runs only during that share. A frame subtracts
// these clocks at its enter, and adds them at its exit.
static inline struct times scan_clocks(const struct scan *scan)
{
	uint64_t so_far = unlikely(scan->is_suspended) ? scan->now - scan->suspended_at : 0;

	return (struct times){ .suspended = scan->suspended + so_far,
			       .sched = scan->clocks.settled };
}

// Sets the members one by one, because GCC clears a whole frame with a slow string instruction.
static inline void frame_begin(struct frame *frame, uint32_t depth, const struct site *site,
			       uint32_t name, uint64_t id, uint64_t time)
{
	frame->site = site;
	frame->id = id;
	frame->start = frame->begun = time;
	frame->times = (struct times){ 0 };
	frame->end = frame->user = frame->flags = 0;
	frame->depth = depth;
	frame->name = name;
}

static inline void frame_end(struct frame *frame, struct frame *parent, uint64_t time,
			     uint32_t flags)
{
	uint64_t total = time - frame->start;

	frame->end = time;
	frame->times.total = total;
	frame->times.self += total;
	frame->flags = (frame->flags & ~(uint32_t)FRAME_NO_EXIT) | flags;
	parent->times.self -= total;
}

static inline const struct event *scan_enter(struct scan *scan, const struct site *site,
					     uint64_t id)
{
	if (unlikely(scan->depth == scan->capacity))
		scan_grow(scan);

	struct frame *frame = &scan->stack[scan->depth++];

	frame_begin(frame, scan->depth, site, site->name->index, id, scan->now);
	frame->times.suspended = -scan_clocks(scan).suspended;
	if (unlikely(scan->has_shares))
		shares_subtract(&frame->times.sched, scan->clocks.settled);
	if (unlikely(scan->lookahead))
		scan_set_end(scan, frame);
	scan->event.kind = EVENT_ENTER;
	scan->event.time = scan->now;
	scan->event.depth = scan->depth;
	return &scan->event;
}

// At the exit of @frame, or where a part ends within it.
static inline void scan_close_shares(const struct scan *scan, struct frame *frame)
{
	frame->times.suspended += scan_clocks(scan).suspended;
	if (likely(!scan->has_shares))
		return;
	shares_add(&frame->times.sched, scan->clocks.settled);
	times_close_away(&frame->times, &frame[-1].times);
}

static inline const struct event *scan_exit(struct scan *scan, uint32_t flags)
{
	struct frame *frame = &scan->stack[scan->depth - 1];

	scan_close_shares(scan, frame);
	frame_end(frame, frame - 1, scan->now,
		  flags | (frame->id < scan->jumped_below ? FRAME_CLOCK_JUMP : 0));
	scan->event.kind = EVENT_EXIT;
	scan->event.time = scan->now;
	scan->event.depth = scan->depth--;
	return &scan->event;
}

// The step must be an enter or an exit.
static ALWAYS_INLINE const struct event *scan_take_plain(struct scan *scan)
{
	uint32_t code = scan->steps.codes[scan->step];

	scan->now = scan->steps.times[scan->step++];
	if (code == CODE_EXIT)
		return scan_exit(scan, 0);
	return scan_enter(scan, trace_site(scan->thread->trace, code - 1), scan->next_id++);
}

static ALWAYS_INLINE const struct event *scan_next(struct scan *scan)
{
	if (likely(scan->step < scan->plain_end && scan->steps.codes[scan->step] != CODE_MARK))
		return scan_take_plain(scan);
	return scan_next_slowly(scan);
}
