// Makes the plan for one ELF file: see common/plan/plan.h. The file may hold anything.
#pragma once

#include "common/plan/plan.h"

// What a plan is to trace.
enum plan_wish {
	WISH_FUNCTIONS = 1,  // the file's own, unless it was built for librec and so has hooks
	WISH_LIBCALLS = 2,   // its calls of imported functions
	WISH_DIVERSIONS = 4, // nothing: it is the C library or the loader
	WISH_HOPS = 8,   // more of both, since the patches are written at loading and stay for good
	WISH_LOCKS = 16, // with WISH_DIVERSIONS: those for pthread locks too
};

// Appends a whole plan to @out, for any of those @wishes together. It may be a refusal.
void planner_run(struct buffer *out, struct text file, unsigned wishes);
// Likewise for a file that has hooks. Its functions that begin at the @count @entries
// are traced all the same where they can be.
void planner_run_over_hooks(struct buffer *out, struct text file, unsigned wishes,
			    const uint32_t *entries, size_t count);
