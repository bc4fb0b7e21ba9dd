// What a timeline shows of each mark: a marker at a moment, a value on a span, or both.
#pragma once

#include "replay/event.h"

#define MARKER_ARGS_MAX 3
#define SPAN_VALUES_MAX 1024 // distinct keys on one span

struct arg {
	const char *key;
	struct value value;
};

struct args {
	const struct arg *items;
	size_t count;
};

enum marker_kind {
	MARKER_INSTANT,
	MARKER_STRETCH,  // lasts until `end`, and nothing else happens in its thread meanwhile
	MARKER_COUNTER,  // of `site`; its one argument is a finite number
	MARKER_FLOW_OUT, // an instant where an arrow begins
	MARKER_FLOW_IN,  // an instant that the arrow of the same `flow` leads to
};

// Which markers a capped export keeps first: the highest.
enum marker_rank {
	MARKER_RANK_DETAIL = 1,
	MARKER_RANK_USUAL,
	MARKER_RANK_WARNING,
	MARKER_RANK_ERROR,
	MARKER_RANK_LOSS,
};

struct marker {
	enum marker_kind kind;
	enum marker_rank rank;
	const char *category;
	struct text name;
	const struct site *site; // of a counter
	uint64_t time, end;
	uint64_t flow; // unique in the run
	struct arg args[MARKER_ARGS_MAX];
	size_t arg_count;
};

// Returns false if the mark of @event makes no marker. The marker's texts last as long as the
// event, and until @scratch is used again.
bool marker_of_mark(struct marker *marker, const struct event *event, GString *scratch);

// A list of struct arg that owns its strings.
GArray *span_values_create(void);

// Adds what @mark says about its span. Returns false if that is one key too many.
bool span_values_add(GArray *values, const struct mark *mark);

// Adds what the trace inferred about @frame, which has ended.
void span_values_finish(GArray *values, const struct frame *frame, bool logical);
