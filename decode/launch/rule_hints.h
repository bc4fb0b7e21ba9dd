// What a user probably meant by a name that the recorder matched to nothing.
#pragma once

#include "query/query.h"

struct rule_hints {
	const struct query *query;
	const GPtrArray *names; // NULL until they are needed
};

// Each warns if a name is near that of a span, or of a function in the run's modules.

// @setting is as in "the trigger". @glob may be empty.
void hint_at_setting(struct rule_hints *hints, const char *setting, const char *glob);

void hint_at_filter(struct rule_hints *hints);
