// The one chief reason why each slow call was slow, and the groups of calls that share one.
//
// Each stretch of a call goes to what its thread was doing, and to the call path that it was in.
// The reason is the activity that took the most time beyond a typical call's, in the deepest path
// that still holds most of that.
#pragma once

#include "model/instances.h"
#include "model/locks.h"
#include "model/paths.h"

enum activity {
	ACTIVITY_UNKNOWN, // without REC_SCHED, all but the last four
	ACTIVITY_COMPUTING,
	ACTIVITY_SLEEPING,
	ACTIVITY_RUNNABLE,
	ACTIVITY_LOCK,
	ACTIVITY_SUSPENDED,
	ACTIVITY_PROBES,
	ACTIVITY_RECORDER,
	ACTIVITY_COUNT,
};

struct holder {
	const struct thread *thread; // NULL if no hold was recorded
	uint32_t path;
};

struct verdict {
	enum activity activity;
	uint32_t path;
	const struct name *lock; // with ACTIVITY_LOCK
	struct holder holder;    // likewise: who kept the longest of the calls out for longest
	bool has_more_holders;   // other threads kept some of the calls out, from the same path
	uint64_t time, total; // in that activity under that path, and in all; summed over the calls
	GPtrArray *calls;     // struct instance, the longest first
};

// Where a thread has been since its last event.
struct whereabouts {
	uint32_t path;
	const struct instance *slow; // the slow call that it is in, or NULL
	bool typical;                // it is in a typical one
	bool suspended;
};

struct verdicts;

// @paths and @locks are those of the caller's replay, which is in order of time.
struct verdicts *verdicts_create(const struct query *query, const struct paths *paths,
				 const struct locks *locks);

// Takes each event of that replay, before anything else has taken it.
void verdicts_take(struct verdicts *verdicts, const struct event *event, struct whereabouts where);

// After an event has been taken: the path that its thread is in now.
void verdicts_move(struct verdicts *verdicts, const struct thread *thread, uint32_t path);

// Return: struct verdict, in the order of their longest calls in @instances. They are the query's.
GArray *verdicts_finish(struct verdicts *verdicts, const struct instances *instances,
			uint64_t typical_calls);
