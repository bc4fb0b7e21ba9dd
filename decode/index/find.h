// Finds the next, the previous or the longest call that matches. It decodes only the leaves whose
// summaries say that they could hold a better one.
#pragma once

#include "index/index.h"
#include "index/leaf.h"

enum find_order {
	FIND_NEXT,
	FIND_PREVIOUS,
	FIND_LONGEST,
};

// Hits are ordered by their start, then their thread, and then their id.
struct hit {
	const struct thread *thread; // NULL comes before every thread
	uint64_t start;
	uint64_t id;     // 0 for a mark
	uint64_t length; // only with FIND_LONGEST
};

struct find {
	enum find_order order;
	struct hit after; // where FIND_NEXT and FIND_PREVIOUS begin; it is not found itself
	struct pattern pattern;
	uint64_t marks;            // mark_bit() of each kind that the pattern may match
	bool wants_mark;           // the hit is the mark itself, and not its span
	const struct trace *trace; // the only one to look in, or NULL
	// Of the calls that match by name:
	bool whole;           // they must have both ends, and lie within the window
	uint64_t from, to;    // that window, both ends included
	uint64_t least, most; // their durations, likewise
};

// Return: a hit with no thread if there is none.
struct hit index_find(const struct index *index, struct walker *walker, const struct find *find);
