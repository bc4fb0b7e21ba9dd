// Reads what a ring file holds beyond its trace, as the blocks that the flusher would have written.
// The process may be dead or running. The ring file is not altered, and is not trusted.
#pragma once

#include <limits.h>

#include "common/format/block.h"

// A ring file, mapped for reading.
struct ring_file {
	struct text bytes;
	bool running;
	char path[PATH_MAX];
};

// Looks where @info says, and then beside the trace at @trace_path: the two may have been moved
// together, or written in a container. Return: false unless it finds that trace's ring file.
bool ring_file_open(struct ring_file *file, const struct process_info *info,
		    const char *trace_path);
void ring_file_close(struct ring_file *file);

struct recovered {
	uint64_t whole_size; // of the trace, up to the end of its last whole block
	struct buffer blocks;
	struct ending ending; // as far as the rings tell
	bool has_ending;      // the trace has its own, so there is nothing to add
};

/**
 * rings_read() - Fill in @recovered; the caller frees its blocks.
 * @input: the trace. Its size is taken again, since a running process must be read rings first.
 * Return: 0, or -ENOMEM.
 */
int rings_read(struct block_input *input, const struct process_info *info, struct text rings,
	       struct recovered *recovered);
