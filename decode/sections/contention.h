// The lock section of a report: waits and holds for each name, and the call paths that held it.
#pragma once

#include "model/locks.h"
#include "sections/section.h"

struct durations {
	uint64_t count, total, max;
};

struct lock_holder {
	struct pair key; // the name's index, and the node of the call path
	const struct name *name;
	struct durations holds;
	uint64_t blocked;            // time that selected threads waited meanwhile
	const struct thread *thread; // of the longest hold that counts,
	uint64_t span, longest;      // its innermost span, and its length
};

struct lock_row {
	const struct name *name;
	uint64_t acquired, still_held, still_waiting;
	struct durations waits, holds;
	GPtrArray *holders;
};

struct contention {
	const struct query *query;
	struct paths *paths;
	struct locks *locks;
	struct waiter *waiters;   // by thread index
	struct lock_row *by_name; // by name index
	GHashTable *holders;
	GPtrArray *rows;   // struct lock_row, the longest wait first
	GPtrArray *ranked; // the holders of all rows, the one that others waited for longest first
};

extern const struct section_type lock_section;
