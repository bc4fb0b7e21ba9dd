// A snapshot is a trace of its own, copied from the store while recording goes on. The copy runs
// from the oldest chunk on, a little at a time, and always ahead of what is written over.
// Context: the flusher's thread, or its workers under the output's lock.
#pragma once

#include "common/encode/encoder.h"
#include "flush/sink.h"

struct snapshot {
	const struct sink *trace;
	struct text circle; // of the store
	struct sink file;   // under a temporary name until it is whole
	int error;
	uint64_t pos, end;       // in the store
	uint64_t from_ns;        // chunks that ended before this are left out
	struct text last_chunks; // unless they end here in their ring: a uint64_t for each
	const struct buffer *state_chunks; // as it was at `end`
	struct ending ending;
	struct buffer pending; // copied and not yet written
};

// Creates the file, beside @trace, with @start and the log's @entries in it. The caller sets the
// rest.
void snapshot_begin(struct snapshot *snapshot, const struct sink *trace, struct encoder *encoder,
		    struct text start, struct text entries);

// Adds log @entries that are the snapshot's own.
void snapshot_add_entries(struct snapshot *snapshot, struct encoder *encoder, struct text entries);

// Copies the blocks that begin before the position @upto.
void snapshot_copy(struct snapshot *snapshot, uint64_t upto);

// Of the snapshots that earlier runs have left at target->path, or 0.
int snapshot_highest_number(const struct output_path *target);

/**
 * snapshot_end() - Finish the file, and give it the first free name from number @number on.
 * Return: that number, with the name in @path, or a negative errno.
 */
int snapshot_end(struct snapshot *snapshot, int number, char path[PATH_MAX]);
