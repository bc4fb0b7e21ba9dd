// The files of a trace: finds those of one that was rotated, by the ids in them. For read/ only.
#pragma once

#include "common/format/block.h"
#include "read/run.h"

// Adds the file that @source is, which has this @number, and takes over its descriptor.
// Return: false if the trace has it already.
bool rotated_add(struct trace *trace, const char *path, uint64_t number,
		 const struct block_input *source);
void rotated_file_destroy(void *file);

// Gives @trace the file of @other, a root of the same process that was named too.
void rotated_merge(struct trace *trace, const struct trace *other);

// Whether the root @trace was named as an earlier file, which stands only for itself.
bool rotated_is_excerpt(const struct trace *trace);

// Adds the files beside @trace that have numbers above @after, and below that of its newest.
void rotated_find_earlier(struct trace *trace, uint64_t after);
// Adds those that were begun since its newest. Return: whether there are any.
bool rotated_find_later(struct trace *trace);

// Closes those of the first @count files that the recorder has removed, to give their space back.
void rotated_release(struct trace *trace, unsigned count);
