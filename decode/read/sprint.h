// The short way through a walk: a loop over a chunk's columns, with the consumer's code compiled
// into it. It takes only recorded exits and named enters, and walk_next() gives whatever it stops
// at.
#pragma once

#include "read/track.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

// The @parent of a root is a stand-in, whose depth and `user` are 0, and must stay so.
typedef void frame_visitor(void *data, struct frame *frame, struct frame *parent);

static inline struct frame *frame_parent(struct frame *frame)
{
	static struct frame none;

	return frame->depth > 1 ? frame - 1 : &none;
}

// Takes from none to @most events. The visitors should be ALWAYS_INLINE.
static ALWAYS_INLINE void sprint(struct track *track, size_t most, frame_visitor *enter,
				 frame_visitor *leave, void *data)
{
	if (track->is_sifted || track->step >= track->plain_end || track->lookahead ||
	    track->is_suspended || track->next_id < track->jumped_below)
		return;
	const struct site *const *sites = (void *)track->thread->trace->sites->pdata;
	const uint32_t *names = (void *)track->thread->trace->name_indexes->data;
	const uint32_t site_count = track->thread->trace->name_indexes->len;
	const uint32_t *codes = track->steps.codes;
	const uint64_t *times = track->steps.times;
	size_t step = track->step, end = step + min_u64(most, track->plain_end - step);
	struct frame *top = track->stack + track->depth - 1;
	const struct frame *last = track->stack + track->capacity - 1;
	uint64_t id = track->next_id, suspended = track->suspended;

	while (step < end) {
		uint32_t code = codes[step];

		if (code == CODE_EXIT) {
			if (unlikely(top->id < track->jumped_below))
				break;
			frame_end(top, top - 1, times[step++], suspended, 0);
			leave(data, top, top - 1);
			top--;
			continue;
		}
		// CODE_MARK falls on SITE_UNKNOWN, which has no entry.
		if (unlikely(code > site_count || names[code - 1] == NO_NAME || top == last ||
			     step + 1 == end))
			break;
		if (codes[step + 1] != CODE_EXIT) {
			frame_begin(top + 1, top, sites[code - 1], names[code - 1], id++,
				    times[step++], suspended);
			enter(data, top + 1, top);
			top++;
			continue;
		}
		// Most calls make no other, and their frames need never be stored.
		struct frame leaf;

		frame_begin(&leaf, top, sites[code - 1], names[code - 1], id++, times[step],
			    suspended);
		enter(data, &leaf, top);
		frame_end(&leaf, top, times[step + 1], suspended, 0);
		leave(data, &leaf, top);
		step += 2;
	}
	track->next_id = id;
	track->now = times[step - 1];
	track->step = step;
	track->depth = top->depth;
}
