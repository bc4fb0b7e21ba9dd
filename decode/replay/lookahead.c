#include "replay/lookahead.h"

void lookahead_deinit(struct lookahead *ahead)
{
	if (ahead->ends) {
		g_array_unref(ahead->ends);
		g_array_unref(ahead->open);
	}
	steps_deinit(&ahead->later);
}

static void reserve(GArray *array, size_t more)
{
	unsigned used = array->len;

	g_array_set_size(array, used + (unsigned)more);
	array->len = used;
}

// Makes room for @count calls of begin_frame(), which runs too often to call into GLib.
static void make_room(struct lookahead *ahead, size_t count)
{
	reserve(ahead->ends, count);
	reserve(ahead->open, count);
}

static inline void begin_frame(struct lookahead *ahead)
{
	g_array_index(ahead->open, unsigned, ahead->open->len++) = ahead->ends->len++;
}

// Begins @count frames, and leaves room for @later more.
static void begin_frames(struct lookahead *ahead, size_t count, size_t later)
{
	make_room(ahead, count + later);
	while (count--)
		begin_frame(ahead);
}

static void end_frames(struct lookahead *ahead, size_t count, struct span_end end)
{
	for (; count && ahead->open->len; count--) {
		unsigned index = g_array_index(ahead->open, unsigned, --ahead->open->len);

		g_array_index(ahead->ends, struct span_end, index) = end;
	}
}

static int64_t step_effect(const struct steps *steps, size_t step, size_t *marks, uint32_t *flags)
{
	*flags = 0;
	if (steps->codes[step] != CODE_MARK)
		return steps->codes[step] == CODE_EXIT ? -1 : 1;

	const struct mark *mark = &g_array_index(steps->marks, struct mark, (*marks)++);

	*flags = mark_exit_flags(mark);
	return mark_effect(mark);
}

// Ends those of the open frames, which lie above @floor, that @chunk closes.
static void search_chunk(struct lookahead *ahead, size_t chunk, size_t floor)
{
	struct steps *later = &ahead->later;
	size_t kept = max_u64(thread_chunk(ahead->thread, chunk)->kept, floor), marks = 0;

	steps_load(later, ahead->unpacker, ahead->thread, chunk);

	size_t depth = later->head.depth;

	for (size_t i = 0; i < later->count && floor + ahead->open->len > kept; i++) {
		size_t ours = floor + ahead->open->len;
		uint32_t flags;

		depth += (size_t)step_effect(later, i, &marks, &flags);
		if (depth < ours)
			end_frames(ahead, ours - depth,
				   (struct span_end){ later->times[i], flags });
	}
	if (floor + ahead->open->len > kept)
		end_frames(ahead, floor + ahead->open->len - kept,
			   (struct span_end){ trace_time(ahead->thread->trace, later->head.start),
					      FRAME_EXIT_LOST });
}

static void search_onwards(struct lookahead *ahead, size_t chunk, size_t floor, bool is_joined)
{
	const struct thread *thread = ahead->thread;

	for (size_t from = chunk; chunk < thread->chunks->len && ahead->open->len; chunk++) {
		const struct chunk_ref *ref = thread_chunk(thread, chunk);
		uint64_t before = trace_time(thread->trace, thread_recorded_end(thread, chunk));

		if ((chunk > from || !is_joined) && ref->survivors < floor + ahead->open->len)
			end_frames(ahead, floor + ahead->open->len - ref->survivors,
				   (struct span_end){ before, FRAME_EXIT_LOST });
		if (ahead->open->len && ref->kept < floor + ahead->open->len)
			search_chunk(ahead, chunk, floor);
	}
	end_frames(ahead, SIZE_MAX,
		   (struct span_end){ thread_open_until(ahead->thread), FRAME_OPEN });
}

void lookahead_add_frames(struct lookahead *ahead, size_t chunk, size_t depth, size_t count,
			  bool is_joined)
{
	if (!ahead->ends) {
		ahead->ends = g_array_new(false, false, sizeof(struct span_end));
		ahead->open = g_array_new(false, false, sizeof(unsigned));
	}
	g_array_set_size(ahead->ends, 0);
	ahead->taken = 0;
	begin_frames(ahead, count, 0);
	search_onwards(ahead, chunk, depth, is_joined);
}

// Takes the enters and exits from @step on. Return: the step of the next mark, or the count.
static size_t lookahead_add_plain(struct lookahead *ahead, const struct steps *steps, size_t step,
				  size_t *depth)
{
	struct span_end *ends = (void *)ahead->ends->data;
	unsigned *open = (void *)ahead->open->data;
	unsigned begun = ahead->ends->len, open_count = ahead->open->len;
	const uint32_t *codes = steps->codes;
	const uint64_t *times = steps->times;
	size_t from = step;

	for (size_t count = steps->count; step < count && codes[step] != CODE_MARK; step++) {
		if (codes[step] != CODE_EXIT)
			open[open_count++] = begun++;
		else if (likely(open_count))
			ends[open[--open_count]] = (struct span_end){ times[step] };
	}
	size_t enters = begun - ahead->ends->len, exits = step - from - enters;

	*depth += enters - exits;
	ahead->ends->len = begun;
	ahead->open->len = open_count;
	return step;
}

void lookahead_add_steps(struct lookahead *ahead, size_t chunk, const struct steps *steps)
{
	size_t depth = steps->head.depth, marks = 0;

	make_room(ahead, steps->count);
	for (size_t i = 0; (i = lookahead_add_plain(ahead, steps, i, &depth)) < steps->count; i++) {
		uint32_t flags;
		int64_t effect = step_effect(steps, i, &marks, &flags);

		depth += (size_t)effect;
		if (effect == 1)
			begin_frame(ahead);
		else if (effect > 0)
			begin_frames(ahead, (size_t)effect, steps->count - i);
		else
			end_frames(ahead, (size_t)-effect,
				   (struct span_end){ steps->times[i], flags });
	}
	search_onwards(ahead, chunk + 1, depth - ahead->open->len, false);
}
