// The functions that a plan left alone. They have no sites, so their time and their callees show
// under their callers.
#pragma once

#include "query/name_pattern.h"

struct skipped {
	const struct module_plan *plan;
	uint64_t address;
	const char *reason;
	struct name name; // is none of the run's, and has no index
};

// All those of @run as struct skipped, in the order of its plans, and named from debug files.
GArray *skipped_list(struct pool *pool, const struct run *run);

// That of the query's run. It is made once, and so lacks what a followed run gains later.
const GArray *query_skipped(struct query *query);

// "matches f, which --instrument skipped (REASON)", or NULL if @glob matches none of @list. The
// caller frees it.
char *skipped_explain(const GArray *list, const char *glob);
// The same for @pattern, as it was read or in any stricter way.
char *skipped_explain_pattern(const GArray *list, const struct name_pattern *pattern);

// Adds to @sentences one for each rule of the run's filters that is in vain for a skipped function.
void skipped_explain_filters(GPtrArray *sentences, const GArray *list, const struct run *run);
