// rectrace diff --stats: the figures of two runs, side by side.
#pragma once

#include "query/query.h"

#define STATS_SORT_NAMES "self|total|calls"

struct stats_options {
	bool by_path, as_json;
	int sort;                    // a position in STATS_SORT_NAMES
	size_t limit;                // of the rows in each table
	const GPtrArray *thresholds; // as typed, or NULL
};

enum status stats_compare(struct query *const pair[2], const struct stats_options *options);
