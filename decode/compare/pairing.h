// Which thread of one run is compared with which of the other.
#pragma once

#include "query/query.h"

struct thread_pair {
	const struct thread *of[2]; // one may be NULL
};

// A struct thread_pair for every selected thread of either run. The caller frees the array.
GArray *pair_threads(struct query *const pair[2]);

// The threads of @trace, in order of creation. The caller frees the array.
GPtrArray *threads_by_creation(const struct trace *trace);
