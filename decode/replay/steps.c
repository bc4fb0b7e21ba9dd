#include "replay/steps.h"

#include "common/format/block.h"
#include "common/format/marks.h"
#include "common/format/packer.h"

// Loops of a fixed length become vector instructions.
#define GROUP 16

void unpacker_deinit(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(g_steal_pointer(&unpacker->zstd));
	buffer_deinit(&unpacker->head);
	buffer_deinit(&unpacker->body);
	buffer_deinit(&unpacker->deltas);
	buffer_deinit(&unpacker->stamps);
	spreader_deinit(&unpacker->spreader);
	for (size_t i = 0; i < ARRAY_SIZE(unpacker->columns); i++)
		buffer_deinit(&unpacker->columns[i]);
}

void steps_deinit(struct steps *steps)
{
	g_free(steps->codes);
	g_free(steps->times);
	g_clear_pointer(&steps->marks, g_array_unref);
	g_clear_pointer(&steps->absences, g_array_unref);
	g_clear_pointer(&steps->values, g_byte_array_unref);
}

static bool load_head(struct chunk_head *head, struct unpacker *unpacker,
		      const struct thread *thread, size_t chunk, struct block *block)
{
	const struct chunk_ref *ref = thread_chunk(thread, chunk);

	if (block_read(ref->file->source, ref->offset, &unpacker->head, block) == BLOCK_OK &&
	    schema_get(block->head, &chunk_head_schema, head) &&
	    chunk_head_is_sound(head, block->body_size))
		return true;
	*head = (struct chunk_head){ 0 };
	return false;
}

bool chunk_head_load(struct chunk_head *head, struct unpacker *unpacker,
		     const struct thread *thread, size_t chunk)
{
	struct block block;

	return load_head(head, unpacker, thread, chunk, &block);
}

// Marks point into their column, so that one goes to the steps' own memory.
static bool unpack_columns(struct steps *steps, struct unpacker *unpacker)
{
	struct cursor body = cursor_of(buffer_text(&unpacker->body));
	const struct chunk_head *head = &steps->head;
	size_t marks_size = head->size[COLUMN_EXTRAS];
	// Each difference in a repeat takes a byte or more, and becomes one value.
	size_t differences = min_u64(marks_size, RECORD_NUMBERS_MAX * head->steps);

	if (!unpacker->zstd)
		unpacker->zstd = ZSTD_createDCtx();
	g_byte_array_set_size(steps->values,
			      (unsigned)(marks_size + differences * VALUE_OVERHEAD + 1));
	for (int i = 0; i < COLUMN_COUNT; i++) {
		void *to = i == COLUMN_EXTRAS
				   ? steps->values->data
				   : buffer_reserve(&unpacker->columns[i], head->size[i]);

		if (!to ||
		    !unpack(unpacker->zstd, cursor_take(&body, head->stored[i]), to, head->size[i]))
			return false;
	}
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
		// Signed, which is one vector instruction. A huge code only leads the slow way.
		low += (int32_t)codes[i] <= SITE_FIRST;
	}
	if (low != exits || exits > *depth || *depth + GROUP > DEPTH_MAX)
		return false;
	*depth = *depth + GROUP - exits - exits;
	return true;
}

struct mark_reader {
	struct cursor column;
	uint8_t *free;                  // where the values of the next repeat go
	struct mark recent[MARK_SLOTS]; // the last mark in each slot
};

// Adds @differences to the values of @mark. Return: false unless there is a number for each.
static bool repeat_mark(struct mark_reader *reader, struct mark *mark, struct text differences)
{
	struct cursor values = cursor_of(mark->values), more = cursor_of(differences);
	uint8_t *start = reader->free;

	for (struct value value; more.left; reader->free = value_put(reader->free, value)) {
		if (!value_next(&values, &value) || value.type >= VALUE_STRING)
			return false;
		value.uint += unzigzag(cursor_varint(&more));
	}
	mark->values = (struct text){ (const char *)start, (size_t)(reader->free - start) };
	return !values.left;
}

// Return: NULL if the next mark is impossible.
static const struct mark *read_mark(struct mark_reader *reader, const struct trace *trace)
{
	struct stored_mark stored;

	if (!mark_next(&reader->column, &stored) || !stored.kind || stored.count >> 62 ||
	    (stored.kind > MARK_INHERITED && stored.kind < MARK_FIRST_OPTIONAL))
		return NULL;

	struct mark *mark = &reader->recent[stored.slot];

	if (stored.kind == MARK_REPEAT)
		return repeat_mark(reader, mark, stored.values) ? mark : NULL;
	*mark = (struct mark){ (enum mark_kind)stored.kind, trace_site(trace, stored.site),
			       stored.count, stored.values };
	return mark;
}

// Reads the marks, and checks that the stack stays within its bounds. In a logical trace, where
// time counts events, that gives the times too.
static bool follow_stack(struct steps *steps, const struct trace *trace)
{
	const struct chunk_head *head = &steps->head;
	struct mark_reader reader = { { steps->values->data, head->size[COLUMN_EXTRAS] },
				      steps->values->data + head->size[COLUMN_EXTRAS] };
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
			const struct mark *mark = read_mark(&reader, trace);

			if (!mark)
				return false;
			g_array_append_vals(steps->marks, mark, 1);
			depth += (uint64_t)mark_effect(mark);
			time += mark->kind == MARK_GAP ? mark->count : mark->kind == MARK_STRAY;
			events -= mark->kind != MARK_STRAY;
			nameless += mark->kind == MARK_ENTERS_LOST ? mark->count : 0;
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

// Return: @count bytes, or NULL. A half byte that is not in the palette becomes DELTA_LONG.
static const uint8_t *whole_deltas(struct unpacker *unpacker, const struct chunk_head *head,
				   size_t count)
{
	const uint8_t *column = unpacker->columns[COLUMN_DELTAS].data;
	size_t size = head->size[COLUMN_DELTAS];
	uint8_t palette[HALF_LONG + 1];
	uint16_t pairs[256], *deltas;

	if (!head->palette.size)
		return size == count ? column : NULL;
	if (size != (count + 1) / 2 ||
	    !(deltas = (void *)buffer_reserve(&unpacker->deltas, 2 * size)))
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

// Turns the chunk's @count deltas into @times.
static bool add_deltas(uint64_t *times, size_t count, struct unpacker *unpacker,
		       const struct chunk_head *head, const struct trace *trace)
{
	struct cursor longs = { unpacker->columns[COLUMN_LONG_DELTAS].data,
				head->size[COLUMN_LONG_DELTAS], false };
	const uint8_t *deltas = whole_deltas(unpacker, head, count);
	uint64_t long_base = head->palette.size ? 0 : DELTA_LONG;
	uint64_t start = trace_time(trace, head->start), time = start, any = 0;

	if (!deltas || head->start < trace->info.start_ns)
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *next_long = memchr(deltas + i, DELTA_LONG, count - i);
		size_t end = next_long ? (size_t)(next_long - deltas) : count;

#pragma GCC unroll 8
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

static bool compute_times(struct steps *steps, struct unpacker *unpacker, const struct trace *trace)
{
	const struct chunk_head *head = &steps->head;

	if (!(head->flags & CHUNK_SPARSE))
		return add_deltas(steps->times, head->steps, unpacker, head, trace);

	uint64_t *stamps =
		(void *)buffer_reserve(&unpacker->stamps, head->stamps * sizeof(*stamps));
	struct sparse_chunk chunk = { trace,
				      head,
				      steps->codes,
				      (void *)steps->marks->data,
				      { unpacker->columns[COLUMN_SKIPS].data,
					head->size[COLUMN_SKIPS] },
				      stamps };

	return stamps && add_deltas(stamps, head->stamps, unpacker, head, trace) &&
	       spread(&unpacker->spreader, chunk, steps->times);
}

bool steps_load(struct steps *steps, struct unpacker *unpacker, const struct thread *thread,
		size_t chunk)
{
	const struct trace *trace = thread->trace;
	struct block block;

	if (!steps->marks) {
		steps->marks = g_array_new(false, false, sizeof(struct mark));
		steps->absences = g_array_new(false, false, sizeof(struct absence));
		steps->values = g_byte_array_new();
	}
	steps->count = steps->overflowed = 0;
	g_array_set_size(steps->marks, 0);
	g_array_set_size(steps->absences, 0);
	if (!load_head(&steps->head, unpacker, thread, chunk, &block) ||
	    !block_read_body(thread_chunk(thread, chunk)->file->source, &block, &unpacker->body) ||
	    !unpack_columns(steps, unpacker))
		return false;
	if (steps->head.steps > steps->capacity) {
		steps->capacity = steps->head.steps;
		steps->codes = g_renew(uint32_t, steps->codes, steps->capacity);
		steps->times = g_renew(uint64_t, steps->times, steps->capacity);
	}
	widen_codes(steps->codes, unpacker->columns[COLUMN_CODES].data, steps->head.steps,
		    steps->head.code_size);
	if (!follow_stack(steps, trace) ||
	    (!trace->run->logical && !compute_times(steps, unpacker, trace)))
		return false;
	steps->count = steps->head.steps;
	if (trace->run->sched)
		absences_find(steps->absences,
			      &(struct timed_steps){ steps->count, steps->codes, steps->times,
						     steps->marks,
						     trace_time(trace, steps->head.start),
						     steps->head.flags & CHUNK_SPARSE });
	return true;
}

size_t thread_find_chunk(const struct thread *thread, uint64_t time)
{
	size_t low = 0, high = thread->chunks->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (trace_time(thread->trace, thread_chunk(thread, middle)->end) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t thread_time_before(struct unpacker *unpacker, const struct thread *thread, uint64_t id)
{
	size_t low = 0, high = thread->chunks->len;
	struct chunk_head head;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (chunk_head_load(&head, unpacker, thread, middle) && head.next_id <= id)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? thread_recorded_end(thread, low) + thread->trace->time_shift : 0;
}

uint64_t thread_real_time(struct unpacker *unpacker, const struct thread *thread, uint64_t time)
{
	size_t chunk = min_u64(thread_find_chunk(thread, time), thread->chunks->len - 1);
	struct chunk_head head;

	if (chunk_head_load(&head, unpacker, thread, chunk) && head.real_offset)
		return time - thread->trace->time_shift + head.real_offset;
	return thread->trace->run->origin_real_ns + time;
}

uint64_t thread_counted_from(struct unpacker *unpacker, const struct thread *thread,
			     const struct selection *selection)
{
	uint64_t from = thread->trace->forgotten_until;
	struct steps steps = { 0 };
	size_t chunk = 0;

	if (!selection->same_stretch || selection->spans || thread->trace->run->logical ||
	    from <= thread->first || (selection->to && selection->to < from))
		return thread->first;
	while (chunk < thread->chunks->len && !thread_chunk(thread, chunk)->steps)
		chunk++;
	if (chunk == thread->chunks->len)
		return from;

	bool sound = steps_load(&steps, unpacker, thread, chunk);

	from = sound ? CLAMP(steps.times[0], thread->first, from) : thread->first;
	steps_deinit(&steps);
	return from;
}
