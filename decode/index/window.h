// The cells of one thread within a window of time: from summaries where those are fine enough, and
// from the chunks elsewhere. The work follows the number of cells, and not the length of the run.
#pragma once

#include "index/index.h"
#include "index/leaf.h"

struct window {
	uint64_t from, to; // both included
	uint64_t grain;
	uint64_t end_row; // CELL_CALLS from this row on are left out
	uint64_t budget;  // the steps that may be decoded
	// If set, CELL_HITS has the calls that match. From a summary it has only the longest of
	// each site in each node, and none that match by a mark.
	const struct pattern *pattern;
	// Results:
	bool is_coarse;         // the budget ran out, and some cells are wider than the grain
	uint64_t unknown_until; // what ends before this may be missing, as it has no summary yet
};

// Fills @grid, which it initializes. Return: the cells of @grid.
GArray *window_draw(struct window *window, struct grid *grid, struct walker *walker,
		    const struct node *root);
