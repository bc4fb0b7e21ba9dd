// A summary of a run at every scale, from which a window of any width is drawn without decoding
// much. Any thread may read it while it is being built.
#pragma once

#include "index/node.h"
#include "replay/walker.h"

struct index {
	const struct run *run;
	struct node **roots; // by thread index
	GPtrArray *nodes;    // all, each child before its parent
	uint64_t steps;
	_Atomic uint64_t steps_done;
	struct pool *pool;
};

// Lays out the trees, with no summaries. @run must not change, and must outlive the index.
struct index *index_create(const struct run *run);
void index_destroy(struct index *index);

// Gives @node a summary that was made for its key. It takes over the reference.
void index_adopt(struct index *index, struct node *node, GBytes *summary);

// Makes the summaries that are missing, on up to @workers threads. Each thread of the run is taken
// from its end backwards, so that what is done so far lacks no call.
void index_build(struct index *index, unsigned workers, struct canceller canceller);

// From 0 to 1.
double index_progress(const struct index *index);
bool index_is_complete(const struct index *index);
