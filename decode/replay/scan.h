// A track gives all of one thread's events within a window of time. A walk selects among them.
#pragma once

#include "read/load.h"
#include "replay/lookahead.h"

struct track {
	struct event event;
	struct thread *thread;
	struct frame *stack; // stack[-1] stands in for the parent of the roots
	uint32_t depth, capacity;
	uint64_t now, limit; // no event is later than the limit
	uint64_t window_end;
	uint64_t next_id;
	bool lookahead;
	bool seeking; // events go unseen, and running out of them closes nothing
	bool finished;
	bool is_sifted; // its walk selects among its frames
	bool met_damage;
	struct oddities *apart; // if set, counts go here and the run is left alone

	struct steps steps;
	size_t chunk;               // the next to load
	size_t stop;                // events run out before this chunk, which closes nothing
	size_t step, mark;          // the next to take
	size_t plain_end;           // steps before this are within the limit, and nothing is due
	uint64_t sequence, ordinal; // reached so far
	uint64_t jumped_below;
	bool is_suspended;
	uint64_t suspended,
		suspended_at; // time in all suspensions that are over; start of the next

	// What is due before the next step, in this order.
	uint32_t reopening,
		reopened; // enters, of frames that are on the stack from before the window
	bool gap_due;
	struct mark gap;
	uint32_t close_to, close_flags; // exits, down to this depth, if there are flags
	GArray *incoming;               // enters: struct frame
	size_t incoming_at;

	GArray *failed; // by depth, the id of the last span there to have an error; or NULL
	struct foresight foresight;
	struct oddities unseen; // met while seeking
};

void track_init(struct track *track, struct thread *thread, const struct selection *selection);
void track_deinit(struct track *track);

struct track *walk_track(struct walk *walk);

// Rebuilds the stack of a new track as it is before @target, from the heads since a key chunk.
void track_skip_to_chunk(struct track *track, size_t target);

// Whether @frame, which is open, has had an error.
static inline bool track_has_failed(const struct track *track, const struct frame *frame)
{
	return track->failed && frame->depth < track->failed->len && frame->id &&
	       g_array_index(track->failed, uint64_t, frame->depth) == frame->id;
}

// Gives no more events, not even the exits of the frames that are open.
static inline void track_abandon(struct track *track)
{
	track->finished = true;
	track->plain_end = track->reopened = track->close_flags = 0;
}

const struct event *track_next_slowly(struct track *track);
void track_grow(struct track *track);
void track_foretell(struct track *track, struct frame *frame);

// With `lookahead`: whether the next frame to begin has a recorded exit within the window.
static inline bool track_foresees_exit(const struct track *track)
{
	struct fate fate = foresight_peek(&track->foresight);

	return !fate.flags && fate.end <= track->window_end;
}

// A count that runs only while the task is suspended.
static inline uint64_t track_suspended(const struct track *track)
{
	return track->suspended +
	       (unlikely(track->is_suspended) ? track->now - track->suspended_at : 0);
}

// @suspended is track_suspended() at @time, here and in the next.
static inline void frame_begin(struct frame *frame, const struct frame *parent,
			       const struct site *site, uint32_t name, uint64_t id, uint64_t time,
			       uint64_t suspended)
{
	*frame = (struct frame){ .site = site,
				 .id = id,
				 .start = time,
				 .begun = time,
				 .suspended = suspended,
				 .depth = parent->depth + 1,
				 .name = name };
}

static inline void frame_end(struct frame *frame, struct frame *parent, uint64_t time,
			     uint64_t suspended, uint32_t flags)
{
	frame->end = time;
	frame->suspended = suspended - frame->suspended;
	frame->flags = (frame->flags & ~(uint32_t)FRAME_NO_EXIT) | flags;
	parent->children += time - frame->start;
}

static inline const struct event *track_enter(struct track *track, const struct site *site,
					      uint64_t id)
{
	if (unlikely(track->depth == track->capacity))
		track_grow(track);

	struct frame *frame = &track->stack[track->depth++];

	frame_begin(frame, frame - 1, site, site->name->index, id, track->now,
		    track_suspended(track));
	if (unlikely(track->lookahead))
		track_foretell(track, frame);
	track->event.kind = EVENT_ENTER;
	track->event.time = track->now;
	track->event.depth = track->depth;
	return &track->event;
}

static inline const struct event *track_exit(struct track *track, uint32_t flags)
{
	struct frame *frame = &track->stack[track->depth - 1];

	frame_end(frame, frame - 1, track->now, track_suspended(track),
		  flags | (frame->id < track->jumped_below ? FRAME_CLOCK_JUMP : 0));
	track->event.kind = EVENT_EXIT;
	track->event.time = track->now;
	track->event.depth = track->depth--;
	return &track->event;
}

// The step must be an enter or an exit.
static inline const struct event *track_take_plain(struct track *track)
{
	uint32_t code = track->steps.codes[track->step];

	track->now = track->steps.times[track->step++];
	if (code == CODE_EXIT)
		return track_exit(track, 0);
	return track_enter(track, trace_site(track->thread->trace, code - 1), track->next_id++);
}

static inline const struct event *track_next(struct track *track)
{
	if (likely(track->step < track->plain_end && track->steps.codes[track->step] != CODE_MARK))
		return track_take_plain(track);
	return track_next_slowly(track);
}
