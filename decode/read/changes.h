// Muting and timing can change while recording, and a flight recorder keeps changes for longer than
// the events that they bear on. Both need the trace to have been placed in its run.
#pragma once

#include "read/run.h"

// Marks the names that were muted at some time of which @trace holds events.
void changes_mark_muted(const struct trace *trace);

// Sets `timed_share` and `is_all_timed`.
void changes_weigh_timing(struct trace *trace);
