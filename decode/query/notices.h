// What a user must know before trusting a result, each with its next step.
#pragma once

#include "query/query.h"

#ifdef __x86_64__
#define HOW_TO_INSTRUMENT "`rectrace record --instrument all`, "
#else
#define HOW_TO_INSTRUMENT ""
#endif

#define HOW_TO_ADD_PROBES "use " HOW_TO_INSTRUMENT "`rectrace cc` or span_enter()"

struct notice {
	char *text;
	bool is_warning; // or else a remark
	bool is_extent;  // query_extent() says the same
};

// The warnings of the run and of @query, its omissions, and the anomalies of the query's last
// pass, a short line each. Remarks about a negligible share of query->answer are left out. The
// caller frees the array of struct notice.
GArray *query_notices(const struct query *query);
