// Reduces the selected events of a run to figures, on all processors.
//
// The threads' chunks, laid end to end, are cut into parts. Each part has figures of its own, and
// these are merged in order. A part that begins within a thread takes its stack from the chunk
// heads. If that differs from the stack that the part before left, or a chunk is damaged, the run
// is read again as one part. So the figures never depend on the number of parts.
#pragma once

#include "replay/visit.h"

// All but `create` and `merge` may be called on any thread, for different figures at once.
struct reducer {
	void *(*create)(void *context);
	void (*destroy)(void *figures);
	// Takes all the events of @replay, which are those of one thread.
	void (*take)(void *figures, struct replay *replay);
	// These two handle a frame that is open at a cut. The earlier part gives it up, with the
	// time of the children that it saw, and its shares so far. The later part adopts it,
	// outermost first.
	frame_visitor *give_up, *adopt;
	// Adds the figures of the next part.
	void (*merge)(void *figures, const void *next);
};

// Return: the merged figures. Sets walker->anomalies and walker->parts. There is only one part if
// @reducer has no `merge`, or if @selection leaves out more than threads.
void *parallel_reduce(struct walker *walker, const struct run *run,
		      const struct selection *selection, const struct reducer *reducer,
		      void *context);
