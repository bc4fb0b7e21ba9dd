// How much of the program's traffic the figures of a query stand for. Percentiles of a part must
// never pass for those of the whole.
#pragma once

#include "query/query.h"

// The ways in which the query sees only a part, as in "a sample of 1 in 10; the window only", or
// NULL if it sees all. Not escaped. The caller frees it.
char *query_extent(const struct query *query);

// As query_extent(), but only for what the recording left out on purpose.
char *run_extent(const struct run *run);

// The N of REC_SAMPLE=N: 1 if nothing was left out, 0 if the run has several rates.
uint64_t run_sample_rate(const struct run *run);

// The reasons that run_extent() joins, as strings. The caller frees the array.
GPtrArray *run_parts(const struct run *run);
