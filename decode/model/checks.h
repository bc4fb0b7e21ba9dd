// report --fail-if: limits on the figures of one run.
#pragma once

#include "model/profile.h"

// The limits that @texts give, which may be NULL. Ends the program at a bad one. Caller frees.
GArray *checks_parse(const GPtrArray *texts, const struct run *run);

// Says on standard error how each check went. Ends the program if one has nothing to check.
enum status checks_judge(const GArray *checks, const struct query *query,
			 const struct profile *profile);
