// The sections of a report that come from marks. They need all threads in order of time, so they
// take a second replay, but only in a run that has such marks.
#pragma once

#include "sections/contention.h"
#include "sections/counters.h"
#include "sections/frame_times.h"
#include "sections/memory.h"

enum section {
	SECTION_MEMORY,
	SECTION_LOCKS,
	SECTION_FRAMES,
	SECTION_COUNTERS,
	SECTION_COUNT,
};

struct sections {
	struct paths *paths;
	void *states[SECTION_COUNT]; // NULL where there is nothing to show
};

// Call it after a whole replay of @query, which finds out what kinds of mark there are.
struct sections *sections_create(struct query *query, GError **error);

bool sections_are_empty(const struct sections *sections);
