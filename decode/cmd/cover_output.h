// rectrace cover: coverage as an lcov file, for people, and as JSON.
#pragma once

#include "coverage/coverage.h"
#include "render/out.h"

// The major version of the genhtml on PATH, or 1 if there is none.
uint64_t lcov_installed_version(void);
void lcov_write(struct out *out, const struct coverage *coverage, uint64_t version);

// Lists at most @limit things that never ran.
void summary_write(struct out *out, const struct coverage *coverage, const struct query *query,
		   size_t limit);
void summary_write_json(struct out *out, const struct coverage *coverage);
