// The memory section of a report: bytes, peak and what was never freed, by call path. Our own
// memory grows with the allocations that are live at one time.
#pragma once

#include "base/pairs.h"
#include "sections/section.h"

struct memory_usage {
	struct pair key; // its `id` is the node of the call path
	uint64_t allocations, bytes;
	uint64_t live_count, live, peak;
};

struct memory {
	const struct query *query;
	struct paths *paths;
	GHashTable *addresses;
	GHashTable *by_path; // struct memory_usage
	GPtrArray *rows;     // the same, with the most that was never freed first
	struct memory_usage all;
	const struct thread *thread; // of the last mark
	bool unordered;              // several threads, and no clock that they share
	bool may_miss_frees; // an allocation may have been freed without the replay seeing it
};

extern const struct section_type memory_section;
