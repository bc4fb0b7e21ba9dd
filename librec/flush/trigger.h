// REC_TRIGGER: the flusher looks through each chunk for a watched span that took too long, so the
// program's threads pay nothing for it.
#pragma once

#include "common/config/settings.h"
#include "common/encode/calls.h"

// The span that set the trigger off.
struct culprit {
	uint64_t thread, id; // zeroes if none is waiting for its snapshot
	uint64_t start, end;
};

struct trigger {
	struct trigger_settings settings;
	struct culprit culprit;
	uint64_t fired;
	uint64_t quiet_until; // spans that end before this are in the cool-down
	struct chunk_calls calls;
};

// Whether the key chunk in @encoder needs trigger_scan(). Most of a busy thread's do not.
bool trigger_may_fire(const struct trigger *trigger, const struct encoder *encoder);

// One caller at a time.
void trigger_scan(struct trigger *trigger, const struct encoder *encoder);
