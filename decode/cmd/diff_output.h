// rectrace diff: what a comparison has found, for people and as JSON.
#pragma once

#include "compare/location.h"
#include "compare/stats.h"
#include "render/out.h"

void diff_print(struct out *out, const struct comparison *comparison, struct codes *codes);
void diff_write_json(struct out *out, const struct comparison *comparison, struct codes *codes,
		     uint64_t skipped);

// Each table has at most @limit rows.
void stats_print(struct out *out, const struct stats *stats, size_t limit);
void stats_write_json(struct out *out, const struct stats *stats, uint64_t skipped);
