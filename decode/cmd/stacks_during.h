// rectrace stacks --during: where each thread spent the time of one span.
#pragma once

#include "cli/reading.h"
#include "render/out.h"

// Ends the program if @id names no span, or the run has no clock that threads share.
void during_print(struct query *query, const char *id, struct out *out, bool as_json, bool all);
