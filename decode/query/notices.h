// What a user must know before trusting a result, each with its next step.
#pragma once

#include "query/query.h"

#ifdef __x86_64__
#define HOW_TO_INSTRUMENT "trace it as it is with `rectrace record --instrument all`, "
#else
#define HOW_TO_INSTRUMENT ""
#endif

#define HOW_TO_ADD_PROBES                                                                      \
	HOW_TO_INSTRUMENT                                                                      \
	"build it with `rectrace cc` (as in make clean; make CC=\"rectrace cc gcc\"), or add " \
	"span_enter() calls from <librec.h>"

struct notice {
	char *text;
	bool is_warning; // or else a remark
};

// The warnings of the run and of @query, its omissions, and the anomalies of the query's last
// pass. The caller frees the array of struct notice.
GArray *query_notices(const struct query *query);
