// Reduces the selected events of a run to figures, on all processors.
//
// The threads' chunks, end to end, are cut into parts. Each part has figures of its own, and these
// are merged in order. A part that begins within a thread takes its stack from the heads of the
// chunks. Where that turns out not to be the stack that the part before left, or a chunk is
// damaged, all is done again as one part. So the figures never depend on the number of parts.
#pragma once

#include "replay/fast_loop.h"

// All but `create` and `merge` may be called on any thread, for different figures at once.
struct reducer {
	void *(*create)(void *context);
	void (*destroy)(void *figures);
	// Takes events until walk_next() gives NULL. May be called again with the same walk.
	void (*take)(void *figures, struct walk *walk);
	// A frame that is open at a cut. The part before gives it up, with the `children` that it
	// has seen, and the part after adopts it, outermost first and without any.
	frame_visitor *give_up, *adopt;
	// Adds the figures of the next part.
	void (*merge)(void *figures, const void *next);
};

// Sets run->anomalies, and calls @progress now and then with the share done, from 0 to 1. Without
// `merge` there is one part.
void *parallel_reduce(struct run *run, const struct selection *selection,
		      const struct reducer *reducer, void *context, void (*progress)(double done));

// For `take`.
static ALWAYS_INLINE void reduce_walk(struct walk *walk, frame_visitor *enter, frame_visitor *leave,
				      void (*note)(void *data, const struct mark *mark), void *data)
{
	struct scan *scan = walk_scan(walk);

	for (const struct event *event; (event = walk_next(walk));) {
		struct frame *frame = event_frame(event), none = { 0 };
		struct frame *parent = event->depth > 1 ? frame - 1 : &none;

		if (event->kind == EVENT_MARK)
			note(data, &event->mark);
		else if (event->kind == EVENT_ENTER)
			enter(data, frame, parent);
		else
			leave(data, frame, parent);
		fast_loop(scan, SIZE_MAX, enter, leave, data);
	}
}
