// The longest calls of some names, each with its values.
#pragma once

#include "base/pairs.h"
#include "model/profile.h"

struct instance {
	struct pair key; // the thread's index, and the span's id
	const struct thread *thread;
	struct frame frame;      // `start` is when it began, as far as the window goes
	uint64_t held;           // how much of its time the trace has the events of
	uint64_t real_start;     // CLOCK_REALTIME at `start`, unless the run is logical
	uint64_t waits, wait_ns; // for the recorder, within it
	GArray *values;          // from values_create()
	bool has_fired;          // a trigger, and so set off the snapshot
};

struct instances {
	GPtrArray *longest; // struct instance, the longest first
	uint64_t count;     // of all that were seen
	struct tally tally; // of the whole ones among them
};

// @wanted is by name index.
static inline bool frame_is_wanted(const struct frame *frame, const bool *wanted)
{
	return wanted[frame->site->name->index] && frame_is_call(frame);
}

/**
 * instances_create() - Replay the selection, and keep the @top longest calls.
 * @wanted: by name index, or NULL for any span. A call inside another wanted one is part of that.
 */
struct instances *instances_create(struct query *query, const bool *wanted, uint64_t top);

// The longest of them that has fired and is still open, or NULL.
const struct instance *instances_find_hang(const struct instances *instances);

static inline uint64_t instance_duration(const struct instance *instance)
{
	return frame_duration(&instance->frame);
}
