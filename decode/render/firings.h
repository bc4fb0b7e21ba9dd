// The triggers that set off a snapshot.
#pragma once

#include "read/run.h"
#include "render/json.h"

// "request>2s,open: span 1:7 (request) had been open for 2.05 s". Not escaped. The caller frees it.
char *firing_text(const struct trace *trace, const struct firing *firing);

// Writes "fired".
void json_firings(struct json *json, const struct trace *trace);
