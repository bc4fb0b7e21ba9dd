// Turns the basic blocks in a trace into the lines that they ran, in order with the calls.
//
// A record says only that a block began. Its lines are given once a later event shows how far it
// got: up to the call of a function when that is entered, and to its end when the next block begins
// or its function returns. So what follows a call that never came back is not taken to have run.
#pragma once

#include "query/query.h"
#include "symbols/code.h"

struct traced_line {
	const struct code *code;
	uint32_t line;  // in code->lines
	uint32_t depth; // of the selected frames around it
	bool is_new;    // the call was not on this line already, or has looped back to it
	bool is_sure;   // false in the rest of a block in which the trace ends
};

typedef void line_visitor(void *data, const struct traced_line *step);

// Warns in @query of modules whose blocks cannot be followed.
struct line_trace *line_trace_create(const struct query *query, struct codes *codes,
				     line_visitor *visit, void *data);

// Visits the lines that ran before @event. It must be given every event of a REPLAY_BY_THREAD.
void line_trace_take(struct line_trace *tracer, const struct event *event);

// Says that what was recorded of @module needs its binary.
void warn_of_missing_binary(const struct query *query, const struct module *module);
