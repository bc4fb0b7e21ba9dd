// A walker holds all that reading events changes: counts, warnings, progress and buffers. Each
// thread of ours that reads a run needs a walker of its own, and may use it for many walks.
#pragma once

#include "replay/selection.h"
#include "replay/steps.h"

// The anomalies that bear only on the calls around them, and so count only within the selection.
struct oddities {
	uint64_t unwound; // frames that ended without an exit
	uint64_t strays;  // exits that matched no open frame
	uint64_t misuses; // MARK_MISUSE, and values for spans that had ended
	uint64_t waits, wait_ns;
};

static inline void oddities_add_exit(struct oddities *oddities, const struct frame *frame)
{
	oddities->unwound += frame->flags & FRAME_UNWOUND && frame_is_call(frame);
}

static inline void oddities_add_mark(struct oddities *oddities, const struct mark *mark)
{
	oddities->strays += mark->kind == MARK_STRAY;
	oddities->misuses +=
		mark->kind == MARK_MISUSE || (mark_is_about_span(mark->kind) && !mark->span);
	if (mark->kind == MARK_WAIT) {
		oddities->waits++;
		oddities->wait_ns += mark_number(mark);
	}
}

// What the walks have met. The counts are those of the selection once each thread has had one walk.
struct anomalies {
	struct oddities local;
	uint64_t abandoned; // times that a function returned over open ones, with no jump on record
	uint64_t clock_jumps;      // times that a thread's counter jumped
	uint64_t inherited_values; // that `calls_only` has left out with their frames
	uint64_t marks_lost;
	uint64_t overflowed; // calls of sites past the recorder's limits
	uint64_t damaged;    // enters and exits in chunks that could not be read
	uint64_t unreadable; // those of them that `events` counts, since their heads are whole
	uint64_t marks_seen; // mark_bit() of each kind
};

// Is asked before each chunk, perhaps by several threads at once. Once it says yes it must go on
// doing so. The events then run out with frames left open, and the result is worthless.
struct canceller {
	bool (*is_cancelled)(void *data); // or NULL
	void *data;
};

// All zeroes is ready for use.
struct walker {
	struct anomalies anomalies;
	bool met_damage;
	GPtrArray *warnings;           // sentences about damaged chunks go here, unless it is NULL
	void (*progress)(double done); // called with a share from 0 to 1; or NULL
	uint64_t chunks, chunks_done;
	const char *jobs; // how many parts parallel_reduce() should use, as typed; or NULL
	unsigned parts;   // how many parts its last result came from
	struct canceller canceller;
	struct unpacker unpacker;
};

static inline bool walker_is_cancelled(const struct walker *walker)
{
	return walker->canceller.is_cancelled &&
	       walker->canceller.is_cancelled(walker->canceller.data);
}

// Begins a pass over the threads of @selection, with the anomalies and the progress at zero.
static inline void walker_begin(struct walker *walker, const struct run *run,
				const struct selection *selection)
{
	walker->anomalies = (struct anomalies){ 0 };
	walker->chunks = walker->chunks_done = 0;
	EACH_POINTER (const struct thread, thread, run->threads)
		walker->chunks += selection_has_thread(selection, thread) ? thread->chunks->len : 0;
}

static inline void walker_advance(struct walker *walker, size_t chunks)
{
	walker->chunks_done += chunks;
	if (walker->progress && walker->chunks_done <= walker->chunks)
		walker->progress((double)walker->chunks_done / (double)max_u64(walker->chunks, 1));
}
