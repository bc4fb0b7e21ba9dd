// What a timeline shows of marks: markers, and the values of spans.
#pragma once

#include "replay/marks.h"

struct args {
	const struct field *items;
	size_t count;
};

struct marker {
	enum marker_kind kind;
	enum marker_rank rank;
	const char *category;
	struct text name;
	const struct site *site; // of a counter
	uint64_t time, end;
	uint64_t flow; // the same at both ends of an arrow, and unique in the run
	struct args args;
};

// Return: false if the mark of @event has no marker. The marker lasts as long as the event, and
// until @fields is used again.
bool marker_of_mark(struct marker *marker, const struct event *event, struct fields *fields);

// Adds to @values what the replay inferred about @frame, which has ended.
void values_add_inferred(GArray *values, const struct frame *frame, const struct run *run);
