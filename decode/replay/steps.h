// The steps of one chunk, unpacked and checked, so that their reader need check nothing.
#pragma once

#include <zstd.h>

#include "replay/absences.h"
#include "replay/selection.h"
#include "replay/spread.h"

// Buffers that are needed only while a chunk is being loaded. All zeroes is ready for use.
struct unpacker {
	ZSTD_DCtx *zstd;
	struct buffer head, body, columns[COLUMN_COUNT], deltas, stamps;
	struct spreader spreader;
};

void unpacker_deinit(struct unpacker *unpacker);

// All zeroes is ready for use, and may be loaded any number of times.
struct steps {
	struct chunk_head head; // its texts last until the unpacker is used again
	size_t count;           // 0 unless the body was loaded
	uint32_t *codes;
	uint64_t *times;     // of the run
	GArray *marks;       // struct mark, one for each CODE_MARK
	GArray *absences;    // struct absence, in order
	uint64_t overflowed; // enters of SITE_OVERFLOW
	size_t capacity;
	GByteArray *values; // the column of marks, and then the values of its repeats in full
};

void steps_deinit(struct steps *steps);

// Return: false if the chunk is damaged. The head may have been loaded all the same.
bool steps_load(struct steps *steps, struct unpacker *unpacker, const struct thread *thread,
		size_t chunk);

// Return: false, with @head all zeroes, if the file has changed since it was opened.
bool chunk_head_load(struct chunk_head *head, struct unpacker *unpacker,
		     const struct thread *thread, size_t chunk);

// The first chunk of @thread that ends at @time or later.
size_t thread_find_chunk(const struct thread *thread, uint64_t time);

// A time at or before the start of span @id of @thread, and at most about a chunk before it.
uint64_t thread_time_before(struct unpacker *unpacker, const struct thread *thread, uint64_t id);

// CLOCK_REALTIME at @time of a run that is not logical, as the clock stood then.
uint64_t thread_real_time(struct unpacker *unpacker, const struct thread *thread, uint64_t time);

static inline uint32_t mark_exit_flags(const struct mark *mark)
{
	return mark->kind == MARK_UNWOUND ? FRAME_UNWOUND : FRAME_EXIT_LOST;
}

// When the frames that @thread begins with start to count. A quiet thread's past reaches further
// back than the others', so with `same_stretch` it is cut to theirs, but never past an event.
uint64_t thread_counted_from(struct unpacker *unpacker, const struct thread *thread,
			     const struct selection *selection);
