// slowest --explain: where slow calls spent the time that typical ones did not.
//
// All of a call's time is charged to some call path: the one that it was in, or, while it waited
// for a lock, the one that the lock's holder was in. So one stall behind a lock ranks as itself,
// however many calls queued up behind it. The time for which the recorder itself held a thread up
// has a path of its own.
//
// Work that a call handed over is ranked apart: nothing says whether the call waited for it, and
// several threads may be at it at once.
#pragma once

#include "explain/verdicts.h"

struct charge {
	struct times times; // without `self`
	uint64_t blocked;   // the share of `total` that was spent waiting for a lock
};

struct cause {
	uint32_t path;
	struct charge slow, typical; // summed over the calls
	const struct name *lock;     // that slow calls last waited for meanwhile, or NULL
	const struct name *held; // in this path then: that lock, or one that its holder waited for
	uint64_t extra;          // a slow call's mean time, less a typical one's
};

struct group {
	uint64_t calls, time;
};

struct explanation {
	struct paths *paths;
	GArray *causes;   // struct cause: those with extra time, the most first
	GArray *handed;   // likewise, of the work that the calls handed over, while they were open
	GArray *verdicts; // struct verdict
	struct group slow, typical;
	uint64_t dwarfed;            // calls that would be slow but for @alike
	bool lead_hands_over;        // it made a link
	const struct instance *lead; // the slow call that spent longest waiting for no other thread
};

// Slow calls are the longest of @instances, and those of the rest that take over twice the median.
// With @alike they must also take a tenth as long as the longest, or they would water its time
// down. One that fired a trigger is always slow. Typical ones are the middle half. @wanted is as it
// was for @instances.
struct explanation *explanation_create(struct query *query, const bool *wanted,
				       const struct instances *instances, bool alike,
				       GError **error);

// A cause is the self time of its path.
static inline bool cause_is_estimated(const struct explanation *explanation,
				      const struct cause *cause)
{
	return path_estimates(&explanation->paths->nodes[cause->path]);
}

// The mean of @sum over the calls of @group.
static inline uint64_t group_mean(const struct group *group, uint64_t sum)
{
	return (sum + group->calls / 2) / max_u64(group->calls, 1);
}
