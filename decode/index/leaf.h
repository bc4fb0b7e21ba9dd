// Decodes the chunks of one leaf of the index.
#pragma once

#include "index/node.h"
#include "replay/visit.h"

// What a search matches.
struct pattern {
	const bool *names; // by name index, or NULL
	// Whether the mark of @event matches. If it is about a span, that span does. Or NULL.
	bool (*matches_mark)(void *data, const struct event *event);
	void *data;
};

// A replay of @leaf. The frames that are open at its start are on the stack, and get no enter. The
// caller destroys its walk.
struct replay leaf_open(struct walker *walker, const struct node *leaf);

// Adds all of @leaf to @grid, with the cells that guide searches.
void leaf_sum_up(struct grid *grid, struct walker *walker, const struct node *leaf);

// Adds what overlaps the time from @from to @to, with CELL_HITS if there is a @pattern.
void leaf_draw(struct grid *grid, struct walker *walker, const struct node *leaf, uint64_t from,
	       uint64_t to, const struct pattern *pattern);
