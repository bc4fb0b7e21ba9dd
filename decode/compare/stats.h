// The figures of two runs side by side, and the thresholds that their change crosses.
#pragma once

#include "query/measure.h"
#include "query/query.h"

struct stats_options {
	bool by_path;
	enum measure order;          // rows with the greatest change in it come first
	const GPtrArray *thresholds; // as typed, or NULL
};

// A name or a path. Names with one key share a row.
struct stats_row {
	const struct name *name;
	const struct stats_row *parent;
	uint64_t figures[2][MEASURE_COUNT];
	struct times times[2];
	unsigned sources[2]; // names or paths that were added up
	bool has_durations[2];
	uint32_t flags; // the results of estimate_flags(), in both runs
};

struct stats {
	struct stats_options options;
	bool logical;
	const struct run *runs[2];
	GPtrArray *rows;
	GHashTable *index;    // of the rows, by parent and key
	GPtrArray *caveats;   // why the figures may not compare
	GPtrArray *failures;  // a sentence for each row that crosses a threshold
	GPtrArray *undecided; // one for each threshold that is about an estimate
};

// Replays both queries. The result belongs to the first.
struct stats *stats_create(struct query *const pair[2], const struct stats_options *options,
			   GError **error);

// As estimate_flags(), for either run.
static inline uint32_t stats_row_estimates(const struct stats_row *row)
{
	return row->flags & FRAME_ESTIMATED ?: row->flags;
}

// "main;parse;expr". The caller frees it.
char *stats_row_title(const struct stats_row *row);
// The same with the names that machines get.
char *stats_row_folded(const struct stats_row *row);

// "1.25 ms" or "1,200", and "+12.5%", "x14", "new" or "=".
struct human stats_figure(const struct stats *stats, enum measure measure, uint64_t value);
struct human stats_change(uint64_t a, uint64_t b);
