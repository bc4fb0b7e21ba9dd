// rectrace tree --calls: each call of each thread, in order.
#pragma once

#include "cli/reading.h"
#include "render/out.h"

// Deeper calls are indented no further, and give their depth as a number.
#define INDENT_LEVELS_MAX 64

void calls_print(struct query *query, struct out *out, bool as_json, bool with_lines);
