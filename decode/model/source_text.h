// The lines of the program's source files, as they are on this machine now.
#pragma once

#include "query/query.h"

// A cache of the files that source_text() has read.
GHashTable *source_texts_create(const struct query *query);

// The line without the space around it, or an empty text. @file may be NULL. Warns in @query of a
// file that has changed since @trace was recorded.
struct text source_text(GHashTable *texts, const struct query *query, const struct trace *trace,
			const char *file, uint32_t line);

// The end of @path from the working folder on, if it lies in that; else all of it.
const char *source_path_shown(const char *path);
