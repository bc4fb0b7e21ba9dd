// rectrace tree --calls: each call of each thread, in order.
#pragma once

#include "cli/reading.h"
#include "render/out.h"

// Deeper calls are indented no further, and give their depth as a number.
#define INDENT_LEVELS_MAX 64

struct calls_options {
	bool as_json, with_lines, with_starts;
};

void calls_print(struct query *query, struct out *out, struct calls_options options);

// Whether the list for the span with the ID @span has at most @most lines. Reads no further.
bool calls_fit(const struct run *run, const char *span, bool by_link, uint64_t most);
