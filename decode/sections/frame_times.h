// The frame section of a report: the time from each rec_frame() to the next of its name.
#pragma once

#include "model/profile.h"
#include "sections/section.h"

struct frame_row {
	const struct name *name;
	struct tally tally;
	uint64_t slowest_at;
};

struct frame_times {
	const struct query *query;
	struct history *histories; // by trace index
	GHashTable *sequences;
	GTree *rows;     // struct frame_row, by the name's text
	uint64_t breaks; // gaps so far, in which a mark may have been lost
};

extern const struct section_type frame_section;
