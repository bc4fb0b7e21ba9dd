// Where records go: to the flow's ring, or to a back end. emit.c makes that choice, and nothing
// else does.
// Context: any thread that has a flow, signal handlers included, outside a guard. errno stays.
#pragma once

#include "thread/flow.h"

struct destination {
	// These are described in emit/emit.h.
	uint64_t (*record)(uint64_t record);
	void (*values)(enum rec_event event, uint32_t site, uint64_t about,
		       const struct rec_value *values, size_t count);
	void (*resume)(struct flow *task, bool is_new);
	void (*suspend)(bool ends);
	void (*make_link)(struct link *link);
	void (*link)(const struct link *link, bool begins);
	// See thread_attach().
	void (*end_thread)(bool is_last);
};
