// A span's ID is [PID:]THREAD:N. A window, a flight recorder or a snapshot does not change it.
#pragma once

#include "query/query.h"

struct found_span {
	const struct thread *thread;
	const struct site *site;
	uint64_t id;
	uint64_t start, end; // as far as the trace holds it
	uint32_t flags;      // enum frame_flag
};

// The ID has the PID only if the run has several traces.
struct human span_id_text(const struct thread *thread, uint64_t id);

// The ID of the slow span for which the snapshot @trace was taken.
struct human trace_trigger_id(const struct trace *trace);
// Likewise, for one of the trace's firings.
struct human firing_id(const struct trace *trace, const struct firing *firing);

// Finds the span whose ID is @text. An error names @flag and the cause.
bool span_id_resolve(struct query *query, const char *flag, const char *text,
		     struct found_span *span, GError **error);
