// report --fail-if: limits on the figures of one run.
#pragma once

#include "model/profile.h"

// As thresholds_parse(), but it refuses percentages.
GArray *checks_parse(const struct query *query, const GPtrArray *texts, GError **error);

// Adds to @outcomes a sentence about how each check went. It is an error if one matches no call.
enum status checks_judge(const struct query *query, const GArray *checks,
			 const struct profile *profile, GPtrArray *outcomes, GError **error);
