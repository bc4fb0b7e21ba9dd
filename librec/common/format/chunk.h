// What both sides of the chunk codec agree on. docs/format.md is the specification.
#pragma once

#include "common/format/record.h"
#include "common/format/schema.h"

#define CHUNK_STEPS_MAX (1u << 17)
#define CHUNK_EXTRAS_MAX (4u << 20)
#define DEPTH_MAX (1u << 20)
#define THREAD_NAME_MAX 64
#define LOG_BLOCK_MAX (4u << 20)

// A frame costs a reader time and memory, so a file pays for each with a step or with a place in a
// list, of at least this size. Only a few may be a mere number.
#define LISTED_FRAME_MIN 4
#define CHUNK_UNLISTED_MAX 1024
#define FILE_UNLISTED_MAX 65536

// A step's code is one of these, or for an enter its site plus one.
#define CODE_EXIT 0
#define CODE_MARK 1
// A delta of this or more stands in the column of long deltas.
#define DELTA_LONG 255
// With a palette, deltas are half bytes, and this one stands for the next in that column.
#define HALF_LONG 15

// A span that has been entered and not exited.
struct open_frame {
	uint64_t record; // its enter; readers need only the site
	uint64_t id, time;
};

static inline void frames_put(struct buffer *out, const struct open_frame *frames, size_t count)
{
	struct open_frame previous = { 0 };

	for (size_t i = 0; i < count; previous = frames[i++]) {
		buffer_put_varint(out, (uint32_t)frames[i].record);
		buffer_put_varint(out, record_key(frames[i].record));
		buffer_put_varint(out, frames[i].id - previous.id);
		buffer_put_varint(out, frames[i].time - previous.time);
	}
}

// @frame holds the one before, and is all zeroes for the first.
static inline bool frames_next(struct cursor *cur, struct open_frame *frame)
{
	if (!cur->left)
		return false;
	uint32_t word = (uint32_t)cursor_varint(cur);

	frame->record = record_make(word, (uint32_t)cursor_varint(cur));
	frame->id += cursor_varint(cur);
	frame->time += cursor_varint(cur);
	return !cur->failed;
}

// Whether the sizes and counts in @head are possible, for a body of @body_size bytes.
static inline bool chunk_head_is_sound(const struct chunk_head *head, uint64_t body_size)
{
	uint64_t stored = 0;

	for (int i = 0; i < COLUMN_COUNT; i++) {
		if (head->size[i] > CHUNK_EXTRAS_MAX || head->stored[i] > head->size[i])
			return false;
		stored += head->stored[i];
	}
	if (head->flags & CHUNK_KEY && head->depth > head->base.size / LISTED_FRAME_MIN)
		return false;
	return stored == body_size && head->palette.size <= HALF_LONG &&
	       !(head->flags & ~(uint64_t)CHUNK_FLAGS_KNOWN) && head->thread &&
	       head->steps <= CHUNK_STEPS_MAX && head->events <= head->steps &&
	       (head->stamps <= head->steps || !(head->flags & CHUNK_SPARSE)) &&
	       (head->code_size == 1 || head->code_size == 2 || head->code_size == 4) &&
	       head->size[COLUMN_CODES] == head->steps * head->code_size &&
	       head->depth <= DEPTH_MAX && head->kept <= head->depth && head->start <= head->end &&
	       head->end < 1ull << 62;
}

/**
 * chunk_depth_is_credible() - Whether the chunk at @offset can start as deep as @head says.
 * @known: the most frames that its thread's chunks so far can have left open.
 * @unlisted: counts the file's other frames, which can only have been listed in damaged blocks.
 */
static inline bool chunk_depth_is_credible(const struct chunk_head *head, uint64_t offset,
					   uint64_t known, uint64_t *unlisted)
{
	uint64_t more = head->flags & CHUNK_KEY ? 0 : head->depth - min_u64(head->depth, known);

	if (*unlisted + more > offset / LISTED_FRAME_MIN + FILE_UNLISTED_MAX)
		return false;
	*unlisted += more;
	return true;
}
