// A track gives all of one thread's events within a window of time. A walk selects among them.
#pragma once

#include "read/foresight.h"
#include "read/trace.h"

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

	struct steps steps;
	size_t chunk;               // the next to load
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

// Gives no more events, not even the exits of the frames that are open.
static inline void track_abandon(struct track *track)
{
	track->finished = true;
	track->plain_end = track->reopened = track->close_flags = 0;
}

const struct event *track_next_slowly(struct track *track);
void track_grow(struct track *track);
void track_foretell(struct track *track, struct frame *frame);

// A count that runs only while the task is suspended.
static inline uint64_t track_suspended(const struct track *track)
{
	return track->suspended +
	       (unlikely(track->is_suspended) ? track->now - track->suspended_at : 0);
}

static inline const struct event *track_enter(struct track *track, const struct site *site,
					      uint64_t id)
{
	if (unlikely(track->depth == track->capacity))
		track_grow(track);

	struct frame *frame = &track->stack[track->depth++];

	*frame = (struct frame){ .site = site,
				 .id = id,
				 .start = track->now,
				 .begun = track->now,
				 .suspended = track_suspended(track),
				 .depth = track->depth };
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

	frame->end = track->now;
	frame->suspended = track_suspended(track) - frame->suspended;
	frame->flags = (frame->flags & ~(uint32_t)FRAME_NO_EXIT) | flags |
		       (frame->id < track->jumped_below ? FRAME_CLOCK_JUMP : 0);
	frame[-1].children += frame->end - frame->start;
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
