// Reduces the selected events of a run to figures, on all processors.
//
// The threads' chunks, end to end, are cut into parts. Each part has figures of its own, and these
// are merged in order. A part that begins within a thread takes its stack from the heads of the
// chunks. Where that turns out not to be the stack that the part before left, or a chunk is
// damaged, all is done again as one part. So the figures never depend on the number of parts.
#pragma once

#include "replay/visit.h"

// All but `create` and `merge` may be called on any thread, for different figures at once.
struct reducer {
	void *(*create)(void *context);
	void (*destroy)(void *figures);
	// Takes all the events of @replay, which are those of one thread.
	void (*take)(void *figures, struct replay *replay);
	// A frame that is open at a cut. The part before gives it up, with the `children` that it
	// has seen, and the part after adopts it, outermost first and without any.
	frame_visitor *give_up, *adopt;
	// Adds the figures of the next part.
	void (*merge)(void *figures, const void *next);
};

// Return: the merged figures. Sets walker->anomalies and walker->parts. There is only one part if
// @reducer has no `merge`, or if @selection leaves out more than threads.
void *parallel_reduce(struct walker *walker, const struct run *run,
		      const struct selection *selection, const struct reducer *reducer,
		      void *context);
