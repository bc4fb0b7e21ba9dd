// Saves the work of building an index: from the cache, or from an earlier look at a growing run.
#pragma once

#include "index/index.h"

// Where the cache keeps what is worked out from the run of @index. @what tells such files apart.
// The caller frees it. Return: NULL if the run may yet change, or is too short to be worth it.
char *index_kept_path(const struct index *index, const char *what);

// Adopts the summaries in the file at @path. Return: false if it is absent, stale or damaged.
bool index_load(struct index *index, const char *path);

// @index must be complete.
void index_save(const struct index *index, const char *path);

// Adopts the summaries of @earlier that still hold.
void index_inherit(struct index *index, const struct index *earlier);
