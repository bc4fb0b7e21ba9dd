// What a user must know before trusting a result, each with its next step.
#pragma once

#include "query/query.h"

#define HOW_TO_ADD_PROBES                                                                      \
	"build it with `rectrace cc` (as in make clean; make CC=\"rectrace cc gcc\"), or add " \
	"span_enter() "                                                                        \
	"calls from <librec.h>"

struct notice {
	char *text;
	bool is_warning; // or else a remark
};

// The warnings of the run and of @query, its omissions, and the anomalies of the query's last
// pass. The caller frees the array of struct notice.
GArray *query_notices(const struct query *query);
