// Turns what a user asks for into the selection of a query.
#pragma once

#include "query/query.h"

// Each member is as a user types it for the flag of that name. All zeroes selects everything.
struct query_options {
	GPtrArray *threads, *focus, *hide, *where, *spans; // of const char *; or NULL
	const char *from, *to, *min;
	uint64_t depth;
	bool source, callers, less_probes;
};

// Narrows a new query. It may add hints, also when it fails.
bool query_select(struct query *query, const struct query_options *options, GError **error);

// After run_update() has added threads or names, applies the same @options to them.
void query_refresh(struct query *query, const struct query_options *options);

// Sets the window to the time of the span with the ID @text, and as long again on each side.
bool query_select_around(struct query *query, const char *text, GError **error);

// Stores @value, given for @flag, as a duration, or as ticks in a logical run. NULL changes
// nothing.
bool query_parse_time(const struct query *query, const char *flag, const char *value,
		      uint64_t *time, GError **error);

// Return: by name index, whether @glob matches that span or function.
// If nothing matches, the result is NULL, and a hint that begins with @flag suggests a name.
bool *query_match_spans(struct query *query, const char *flag, const char *glob);
