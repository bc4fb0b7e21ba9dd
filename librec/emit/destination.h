// Where records go: to the flow's ring, or to a back end.
// Context: any thread that has a flow, signal handlers included, outside a guard. errno stays.
#pragma once

#include "thread/flow.h"

struct destination {
	// For emit_record(), emit_values() and emit_suspend().
	uint64_t (*record)(uint64_t record);
	void (*values)(enum rec_event event, uint32_t site, uint64_t about,
		       const struct rec_value *values, size_t count);
	void (*suspend)(bool ends);
	// The thread runs @task from now on. One that @is_new is linked to the span it began in.
	void (*resume)(struct flow *task, bool is_new);
	// Work is handed off in the innermost span. A back end replaces @link's `origin`.
	void (*make_link)(struct link *link);
	void (*link)(const struct link *link, bool begins);
	// See thread_attach().
	void (*end_thread)(bool is_last);
};
