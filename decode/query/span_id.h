// A span's ID is [PID:]THREAD:N, the same under any window, wrap or snapshot.
#pragma once

#include "base/units.h"
#include "query/query.h"
#include "render/json.h"

struct found_span {
	const struct thread *thread;
	const struct site *site;
	uint64_t id;
	uint64_t start, end; // as far as the trace holds it
	uint32_t flags;      // enum frame_flag
};

// With the PID only if the run has several traces.
struct human span_id_text(const struct thread *thread, uint64_t id);

// Writes "thread", "id" and the ID as "full_id". The last two are null if @id is 0.
void json_span_id(struct json *json, const struct thread *thread, uint64_t id);

// The span whose ID is @text. Ends the program, naming @flag and the cause, if there is none.
struct found_span span_id_resolve(struct query *query, const char *flag, const char *text);
