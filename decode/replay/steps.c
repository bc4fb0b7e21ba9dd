#include "replay/steps.h"

#include "common/format/marks.h"
#include "common/format/packer.h"
#include "read/load.h"

// Loops of a fixed length become vector instructions.
#define GROUP 16

// Needed only while a chunk is being loaded, so all walks of a thread of ours share it.
static __thread struct {
	ZSTD_DCtx *zstd;
	struct buffer head, body, columns[COLUMN_COUNT], deltas, marks;
} scratch;

void steps_release_scratch(void)
{
	ZSTD_freeDCtx(g_steal_pointer(&scratch.zstd));
	buffer_deinit(&scratch.head);
	buffer_deinit(&scratch.body);
	buffer_deinit(&scratch.deltas);
	buffer_deinit(&scratch.marks);
	for (size_t i = 0; i < ARRAY_SIZE(scratch.columns); i++)
		buffer_deinit(&scratch.columns[i]);
}

void steps_deinit(struct steps *steps)
{
	g_free(steps->codes);
	g_free(steps->times);
	if (steps->marks) {
		g_array_unref(steps->marks);
		g_byte_array_unref(steps->head_bytes);
		g_byte_array_unref(steps->extras);
	}
	*steps = (struct steps){ 0 };
}

static bool load_head(struct steps *steps, const struct thread *thread, size_t chunk,
		      struct block *block)
{
	if (!steps->marks) {
		steps->marks = g_array_new(false, false, sizeof(struct mark));
		steps->head_bytes = g_byte_array_new();
		steps->extras = g_byte_array_new();
	}
	steps->count = steps->overflowed = 0;
	g_array_set_size(steps->marks, 0);
	g_byte_array_set_size(steps->head_bytes, 0);
	if (block_read(thread->trace->source, thread_chunk(thread, chunk)->offset, &scratch.head,
		       block) == BLOCK_OK) {
		g_byte_array_append(steps->head_bytes, scratch.head.data,
				    (unsigned)scratch.head.size);
		if (schema_get((struct text){ (char *)steps->head_bytes->data,
					      steps->head_bytes->len },
			       &chunk_head_schema, &steps->head) &&
		    chunk_head_is_sound(&steps->head, block->body_size))
			return true;
	}
	steps->head = (struct chunk_head){ 0 };
	return false;
}

bool steps_load_head(struct steps *steps, const struct thread *thread, size_t chunk)
{
	struct block block;

	return load_head(steps, thread, chunk, &block);
}

static bool unpack_columns(struct steps *steps)
{
	struct cursor body = cursor_of(buffer_text(&scratch.body));

	if (!scratch.zstd)
		scratch.zstd = ZSTD_createDCtx();

	for (int i = 0; i < COLUMN_COUNT; i++) {
		size_t size = steps->head.size[i];
		void *to = buffer_reserve(&scratch.columns[i], size);

		if (!to ||
		    !unpack(scratch.zstd, cursor_take(&body, steps->head.stored[i]), to, size))
			return false;
	}

	struct text marks = { (char *)scratch.columns[COLUMN_EXTRAS].data,
			      steps->head.size[COLUMN_EXTRAS] };

	scratch.marks.size = 0;
	if (!marks_expand(marks, steps->head.steps, &scratch.marks))
		return false;
	g_byte_array_set_size(steps->extras, 0);
	g_byte_array_append(steps->extras, scratch.marks.data, (unsigned)scratch.marks.size);
	return true;
}

static inline void widen(uint32_t *restrict codes, const void *restrict column, size_t from,
			 size_t count, size_t code_size)
{
	for (size_t i = 0; i < count; i++)
		codes[from + i] = code_size == 1 ? ((const uint8_t *)column)[from + i]
						 : ((const uint16_t *)column)[from + i];
}

static void widen_codes(uint32_t *restrict codes, const void *restrict column, size_t count,
			size_t code_size)
{
	size_t i = 0;

	for (; code_size == 1 && i + GROUP <= count; i += GROUP)
		widen(codes, column, i, GROUP, 1);
	for (; code_size == 2 && i + GROUP <= count; i += GROUP)
		widen(codes, column, i, GROUP, 2);
	if (code_size < sizeof(*codes))
		widen(codes, column, i, count - i, code_size);
	else if (count)
		memcpy(codes, column, count * sizeof(*codes));
}

// Follows a group of steps at once, if all are ordinary and no order of them could take the stack
// out of its bounds.
static inline bool follow_group(const uint32_t *codes, uint64_t *depth)
{
	uint32_t exits = 0, low = 0;

	_Static_assert(CODE_EXIT < SITE_FIRST && CODE_MARK <= SITE_FIRST, "the odd codes are low");
#pragma GCC unroll 4
	for (size_t i = 0; i < GROUP; i++) {
		exits += codes[i] == CODE_EXIT;
		low += codes[i] <= SITE_FIRST;
	}
	if (low != exits || exits > *depth || *depth + GROUP > DEPTH_MAX)
		return false;
	*depth = *depth + GROUP - exits - exits;
	return true;
}

static bool read_mark(struct cursor *extras, const struct trace *trace, struct mark *mark)
{
	struct stored_mark stored;

	if (!mark_next(extras, &stored))
		return false;
	mark->kind = (enum mark_kind)stored.kind;
	mark->site = trace_site(trace, stored.site);
	mark->count = stored.count;
	mark->values = stored.values;
	return stored.kind &&
	       (stored.kind <= MARK_INHERITED || stored.kind >= MARK_FIRST_OPTIONAL) &&
	       stored.count < 1ull << 62;
}

// Reads the marks, and checks that the stack stays within its bounds. In a logical trace, where
// time counts events, that gives the times too.
static bool follow_stack(struct steps *steps, const struct trace *trace)
{
	struct cursor extras = { steps->extras->data, steps->extras->len, false };
	const struct chunk_head *head = &steps->head;
	const uint32_t *codes = steps->codes;
	uint64_t *times = steps->times, depth = head->depth, time = head->start,
		 events = head->steps;
	uint64_t overflowed = 0, nameless = 0;

	for (size_t i = 0, count = head->steps; i < count; i++) {
		if (i % GROUP == 0) {
			size_t from = i;

			while (i + GROUP < count && follow_group(codes + i, &depth))
				i += GROUP;
			while (trace->run->logical && from < i)
				times[from++] = ++time;
		}
		if (likely(codes[i] != CODE_MARK)) {
			depth += codes[i] == CODE_EXIT ? UINT64_MAX : 1;
			overflowed += codes[i] == SITE_OVERFLOW + 1;
			time++;
		} else {
			struct mark mark = { 0 };

			if (!read_mark(&extras, trace, &mark))
				return false;
			g_array_append_val(steps->marks, mark);
			depth += (uint64_t)mark_effect(&mark);
			time += mark.kind == MARK_GAP ? mark.count : mark.kind == MARK_STRAY;
			events -= mark.kind != MARK_STRAY;
			nameless += mark.kind == MARK_ENTERS_LOST ? mark.count : 0;
			if (nameless > head->opened.size / LISTED_FRAME_MIN + CHUNK_UNLISTED_MAX)
				return false;
			if (time >> 62 && trace->run->logical)
				return false;
		}
		if (unlikely(depth > DEPTH_MAX))
			return false;
		times[i] = time;
	}
	steps->overflowed = overflowed;
	return events == head->events && (!trace->run->logical || time == head->end);
}

// Return: a byte for each step, or NULL. A half byte that is not in the palette becomes DELTA_LONG.
static const uint8_t *whole_deltas(const struct chunk_head *head)
{
	const uint8_t *column = scratch.columns[COLUMN_DELTAS].data;
	size_t size = head->size[COLUMN_DELTAS];
	uint8_t palette[HALF_LONG + 1];
	uint16_t pairs[256], *deltas;

	if (!head->palette.size)
		return size == head->steps ? column : NULL;
	if (size != (head->steps + 1) / 2 ||
	    !(deltas = (void *)buffer_reserve(&scratch.deltas, 2 * size)))
		return NULL;
	memset(palette, DELTA_LONG, sizeof(palette));
	memcpy(palette, head->palette.data, head->palette.size);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = (uint16_t)(palette[i & HALF_LONG] | palette[i >> 4] << 8);
#pragma GCC unroll 8
	for (size_t i = 0; i < size; i++)
		deltas[i] = pairs[column[i]];
	return (const uint8_t *)deltas;
}

static bool compute_times(struct steps *steps, const struct trace *trace)
{
	const struct chunk_head *head = &steps->head;
	struct cursor longs = { scratch.columns[COLUMN_LONG_DELTAS].data,
				head->size[COLUMN_LONG_DELTAS], false };
	const uint8_t *deltas = whole_deltas(head);
	uint64_t long_base = head->palette.size ? 0 : DELTA_LONG;
	uint64_t *times = steps->times, start = trace_time(trace, head->start);
	uint64_t time = start, any = 0;

	if (!deltas || head->start < trace->info.start_ns)
		return false;
	for (size_t i = 0, count = head->steps; i < count; i++) {
		const uint8_t *next_long = memchr(deltas + i, DELTA_LONG, count - i);
		size_t end = next_long ? (size_t)(next_long - deltas) : count;

#pragma GCC unroll 4
		for (; i < end; i++)
			times[i] = time += deltas[i];
		if (next_long) {
			uint64_t more = cursor_varint(&longs);

			times[i] = time += long_base + more;
			any |= more | (time - start);
		}
	}
	return !longs.failed && !(any >> 63) && head->start + (time - start) == head->end;
}

bool steps_load(struct steps *steps, const struct thread *thread, size_t chunk)
{
	const struct trace *trace = thread->trace;
	struct block block;

	if (!load_head(steps, thread, chunk, &block) ||
	    !block_read_body(trace->source, &block, &scratch.body) || !unpack_columns(steps))
		return false;
	if (steps->head.steps > steps->capacity) {
		steps->capacity = steps->head.steps;
		steps->codes = g_renew(uint32_t, steps->codes, steps->capacity);
		steps->times = g_renew(uint64_t, steps->times, steps->capacity);
	}
	widen_codes(steps->codes, scratch.columns[COLUMN_CODES].data, steps->head.steps,
		    steps->head.code_size);
	if (!follow_stack(steps, trace) || (!trace->run->logical && !compute_times(steps, trace)))
		return false;
	steps->count = steps->head.steps;
	return true;
}
