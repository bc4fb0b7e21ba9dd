// The short way through a walk: a loop over a chunk's columns, with the consumer's code compiled
// into it. It takes only recorded exits and named enters, and walk_next() gives whatever it stops
// at.
#pragma once

#include "read/track.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

// If frame->depth is more than 1, frame[-1] is the parent.
typedef void frame_visitor(void *data, struct frame *frame);

// Takes from none to @most events. The visitors should be ALWAYS_INLINE.
static ALWAYS_INLINE void sprint(struct track *track, size_t most, frame_visitor *enter,
				 frame_visitor *leave, void *data)
{
	if (track->is_sifted || track->step >= track->plain_end || track->lookahead ||
	    track->is_suspended)
		return;
	const struct site *const *sites = (void *)track->thread->trace->sites->pdata;
	const uint32_t site_count = track->thread->trace->sites->len;
	const uint32_t *codes = track->steps.codes;
	const uint64_t *times = track->steps.times;
	size_t step = track->step, end = step + min_u64(most, track->plain_end - step);
	struct frame *top = track->stack + track->depth - 1;

	for (; step < end; step++) {
		uint32_t code = codes[step];

		if (code == CODE_EXIT) {
			track_end_frame(track, top, times[step], track->suspended, 0);
			leave(data, top--);
			continue;
		}
		if (unlikely(code <= SITE_FIRST || code > site_count || !sites[code - 1] ||
			     top->depth == track->capacity))
			break;
		frame_begin(top + 1, sites[code - 1], track->next_id++, times[step],
			    track->suspended);
		enter(data, ++top);
	}
	track->now = times[step - 1];
	track->step = step;
	track->depth = top->depth;
}
