// The sentences that open `slowest --explain`: one for each group of slow calls with one cause.
#pragma once

#include "explain/explain.h"
#include "render/json.h"

void verdicts_print(const struct explanation *explanation, struct out *out);

// Writes "verdict", which is the first sentence, and "groups".
void verdicts_write(const struct explanation *explanation, struct json *json);
