// The counter section of a report: the range of each rec_counter().
#pragma once

#include "replay/values.h"
#include "sections/section.h"

enum {
	FIGURE_LEAST,
	FIGURE_MEAN,
	FIGURE_MOST,
	FIGURE_LAST,
	FIGURE_COUNT
};

struct counter_row {
	const struct name *name;
	uint64_t samples, numbers; // the second leaves out NaN
	long double sum, least, most;
	struct value figures[FIGURE_COUNT]; // each in the type that it was recorded in
};

// Its state is a GTree of struct counter_row, by the name's text.
extern const struct section_type counter_section;
