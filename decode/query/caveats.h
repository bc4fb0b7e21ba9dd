// A caveat is a sentence that says why the absence of a call from a trace may prove nothing. These
// functions add caveats to a list from sentences_create(). @who names the run in them.
#pragma once

#include "query/query.h"

static inline const char *side_name(int side)
{
	return side ? "B" : "A";
}

static inline const char *module_build(const struct module *module)
{
	return module->build_id[0] ? module->build_id : module->path;
}

// The set of each module_build() in @run.
GHashTable *run_builds(const struct run *run);

// As sentences_add(), but there are never more than 20.
void caveats_add(GPtrArray *caveats, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Adds the calls that were left out on purpose, but not in the same way in every run: by sampling,
// muting, a pause, a flight recorder or a change of rules. It ignores muted names that are hidden.
void caveats_add_extent(GPtrArray *caveats, const struct query *query, const char *who);

// Adds those of query_omissions() that lack calls. Call it after a replay, which finds damage.
void caveats_add_losses(GPtrArray *caveats, const struct query *query, const char *who);

// Adds any filter or level.
void caveats_add_rules(GPtrArray *caveats, const struct run *run, const char *who);

// Adds the extents of both runs, and any filters, levels or names that differ between them.
void caveats_add_pair(GPtrArray *caveats, struct query *const pair[2]);
