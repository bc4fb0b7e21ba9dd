// The lines of the program's source files, as they are on this machine now.
#pragma once

#include "query/query.h"

typedef struct source_texts source_texts_t; // g_autoptr() needs a name of one word

struct source_texts *source_texts_create(void);
void source_texts_destroy(struct source_texts *texts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_texts_t, source_texts_destroy)

// The line without the space around it, or an empty text. @file may be NULL. Warns in @query of a
// file that has changed since @trace was recorded.
struct text source_text(struct source_texts *texts, const struct query *query,
			const struct trace *trace, const char *file, uint32_t line);

// The end of @path from the working folder on, if it lies in that; else all of it.
const char *source_path_shown(const char *path);
