// What the server answers from: a run and its index. Neither changes, so while the program runs
// each new look at it is a new source, which inherits most of the index.
#pragma once

#include "index/index.h"

typedef struct source {
	struct run *run;
	struct index *index;
	uint64_t serial; // rises with each new look
	bool may_change;
} source_t;

void source_release(struct source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_t, source_release)

// Opens the run, or ends the program.
struct sources *sources_create(const char *const *paths, struct run_options options);
void sources_destroy(struct sources *sources);

// Loads the index from the cache, or begins to build it in the background.
void sources_start(struct sources *sources);

// The newest source, for source_release(). Context: any thread.
struct source *sources_latest(struct sources *sources);

// Takes a new look, if the run may have changed and the last look is not too recent. Context: any
// thread.
void sources_refresh(struct sources *sources);
