// What a run lacks though nobody asked for that, by cause. Notices, extents, caveats and `info` all
// take it from here.
#pragma once

#include "query/query.h"

struct omitted {
	const char *cause;  // a word for scripts
	uint64_t count;     // of what `text` counts
	char *text;         // goes on from "the trace". Not escaped
	const char *remedy; // NULL if a warning about the file has said all that there is to say
	bool lacks_calls;   // else the calls are there, but their times or their nesting may be off
	bool is_expected;   // a setting allows it, so it is no cause for a warning
};

// Those that can bear on the selection. Call it after a replay, which finds damage. The caller
// frees the array of struct omitted.
GArray *query_omissions(const struct query *query);

// One sentence with the text and the remedy, in which @who names the run. The caller frees it.
char *omitted_message(const struct omitted *omitted, const char *who);
