// REC_TRIGGER: the flusher looks for a watched span that takes too long, so the program's threads
// pay nothing for it. It finds those that have ended in each chunk, and those that are still open
// among the threads' frames, after a pass that has taken all.
#pragma once

#include "common/base/sparse.h"
#include "common/encode/calls.h"
#include "flush/consumer.h"
#include "policy/policy.h"

// A trigger has fired, and its snapshot has not begun.
struct firing {
	struct firing_entry entry; // without its text
	struct trigger_settings settings;
	uint64_t from_ns, due_ns;
	uint32_t version, index; // of the trigger
};

struct trigger {
	uint64_t fired;
	uint64_t quiet_until; // the end of the cool-down
	bool is_owed;         // a snapshot
};

// Workers change these under one lock. `in_force` changes only between passes.
struct triggers {
	struct triggers_in_force in_force;
	struct trigger states[TRIGGERS_MAX];
	uint64_t least_ns;     // of their limits
	uint32_t open_bits;    // those that watch open spans
	uint64_t fired;        // all together, also those that have been replaced
	struct buffer firings; // of struct firing
	struct sparse threads; // by ring: what is known of its open spans
	struct chunk_calls calls;
	bool is_attached;
};

void triggers_deinit(struct triggers *triggers);

// Whether the key chunk in @encoder needs triggers_scan(). Most of a busy thread's do not.
bool triggers_may_fire(const struct triggers *triggers, const struct encoder *encoder);
// One caller at a time.
void triggers_scan(struct triggers *triggers, const struct encoder *encoder);

// Context, for the rest: the flusher's thread, between passes.

// Takes over the policy's triggers, if they are new.
void triggers_update(struct triggers *triggers);

// Looks at the open spans of @consumer, of which all that was recorded by @now_ns has been taken.
// One look gives all consumers the same time.
void triggers_look(struct triggers *triggers, const struct consumer *consumer, uint64_t now_ns);

// When the next snapshot is due, or UINT64_MAX.
uint64_t triggers_due_ns(const struct triggers *triggers);
// Return: whether a firing was due by @now_ns. If so, it has been moved to @firing.
bool triggers_take_due(struct triggers *triggers, uint64_t now_ns, struct firing *firing);
