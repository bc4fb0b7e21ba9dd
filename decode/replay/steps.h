// One chunk, unpacked and checked: whoever goes through its steps need check nothing.
#pragma once

#include "common/format/chunk.h"
#include "replay/walk.h"

// All zeroes is ready for use, and may be loaded any number of times.
struct steps {
	struct chunk_head head; // its texts point into `head_bytes`
	size_t count;           // 0 unless the body was loaded
	uint32_t *codes;
	uint64_t *times;     // the run's
	GArray *marks;       // struct mark, one for each CODE_MARK
	uint64_t overflowed; // enters of SITE_OVERFLOW
	size_t capacity;
	GByteArray *head_bytes, *extras;
};

void steps_deinit(struct steps *steps);

// For a thread of ours that has loaded chunks, before it ends.
void steps_release_scratch(void);

// Return: false if the file has changed since it was opened.
bool steps_load_head(struct steps *steps, const struct thread *thread, size_t chunk);

// Return: false if the chunk is damaged. The head may have been loaded all the same.
bool steps_load(struct steps *steps, const struct thread *thread, size_t chunk);

static inline const struct chunk_ref *thread_chunk(const struct thread *thread, size_t chunk)
{
	return &g_array_index(thread->chunks, struct chunk_ref, chunk);
}

// How many frames @mark opens, or if negative closes.
static inline int64_t mark_effect(const struct mark *mark)
{
	if (mark->kind == MARK_UNWOUND || mark->kind == MARK_EXITS_LOST)
		return -(int64_t)mark->count;
	return mark->kind == MARK_ENTERS_LOST ? (int64_t)mark->count : mark->kind == MARK_INHERITED;
}

static inline uint32_t mark_exit_flags(const struct mark *mark)
{
	return mark->kind == MARK_UNWOUND ? FRAME_UNWOUND : FRAME_EXIT_LOST;
}
