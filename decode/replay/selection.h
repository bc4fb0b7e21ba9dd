// Which events a replay gives.
#pragma once

#include "read/run.h"

enum name_choice {
	NAME_HIDDEN = 1 << 0,       // leave it out; its children and its time go to its caller
	NAME_HIDDEN_BELOW = 1 << 1, // leave it out with all that it calls
	NAME_FOCUSED = 1 << 2,      // its outermost calls become the roots
};

// All zeroes selects everything.
struct selection {
	uint64_t from, to;    // a window of time, both ends included; `to` 0 is the end
	uint32_t depth;       // leave out deeper frames
	uint64_t min;         // leave out shorter calls
	const uint8_t *names; // enum name_choice by name index, or NULL
	bool focus;           // leave out all that is not under a focused name
	bool calls_only;      // leave out inherited frames, as if their names were hidden
	bool less_probes;     // take the probes' cost off each frame's `times`
	const bool *threads;  // by thread index, or NULL for all
	bool lookahead;       // know each frame's end at its enter; costs some speed
	bool every_event;  // keep out of the fast loop, so that a visitor's `event` sees them all
	bool same_stretch; // for sums over threads: see thread_counted_from()
	// If set, by thread index: NULL, or the ids (uint64_t, rising) of spans. All that is not
	// under one of these spans is left out, and they become the roots.
	GArray *const *spans;
	// Give every mark, and every frame that is not hidden by name, with `outside` set on those
	// that are not selected. `depth` must be 0.
	bool context;
	struct links *links; // set by REPLAY_BY_LINK
};

// Whether it leaves out more than threads and times.
static inline bool selection_picks_frames(const struct selection *selection)
{
	return selection->depth || selection->min || selection->names || selection->spans ||
	       selection->links;
}

static inline bool selection_has_thread(const struct selection *selection,
					const struct thread *thread)
{
	return !selection->threads || selection->threads[thread->index];
}

static inline bool selection_has_window(const struct selection *selection)
{
	return selection->from || selection->to;
}
