// The part of `rectrace info` about the modules that were not rebuilt.
#pragma once

#include "query/query.h"
#include "render/json.h"

// Prints nothing if there are none. @with_skipped lists each skipped function.
void put_plans(struct out *out, struct query *query, bool with_skipped);

// Writes "instrumented".
void json_plans(struct json *json, struct query *query);
