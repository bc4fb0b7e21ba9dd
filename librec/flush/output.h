// Where encoded blocks go: to the sink or, in a flight recorder, chunks to the store. With a store
// and rotation, chunks go to both. The log is brought up to date first, so no chunk is ever ahead
// of its names.
// Context: the flusher's thread and its workers, which take turns by a lock of their own.
#pragma once

#include "common/ringfile/mapping.h"
#include "flush/snapshot.h"

struct output {
	struct mutex lock;
	struct mapping *mapping;
	struct sink *sink;
	uint64_t log_written;
	struct buffer entries;
	uint64_t events, lost;     // counted by the chunks so far
	_Atomic uint64_t progress; // counts up as long as anything is written

	uint64_t file_limit;        // the size at which the next file is due; 0 without REC_ROTATE
	_Atomic uint64_t file_size; // as of the last write
	uint64_t rotations;

	char *circle;              // of the store, or NULL
	uint64_t circle_ready;     // bytes of it that may be written
	struct snapshot *snapshot; // being copied from the store, or NULL
};

// Writes and empties encoder->out. After a failure it only counts, so that nobody waits for ever.
void output_put(struct output *output, struct encoder *encoder);

// Writes log entries that are the flusher's own. No snapshot has them.
void output_add_entries(struct output *output, struct encoder *encoder, struct text entries);
// Notes the first @err that is not 0.
void output_fail(struct output *output, int err);

// Writes what the store holds and @state_chunks, then completes @ending and writes it.
// Return: 0 or a negative errno.
int output_end(struct output *output, struct text state_chunks, struct ending *ending);

// Whether the store is the only place that has the chunks.
static inline bool output_is_flight(const struct output *output)
{
	return output->circle && !output->file_limit;
}

static inline bool output_file_is_full(const struct output *output)
{
	return output->file_limit && output->file_size >= output->file_limit &&
	       !output->mapping->header->error;
}

static inline struct store *output_store(const struct output *output)
{
	return &output->mapping->header->store;
}

static inline struct text output_circle(const struct output *output)
{
	return (struct text){ output->circle, output_store(output)->size };
}

// The entries of the log from @from on. They last until the next call.
struct text output_log(struct output *output, uint64_t from);
