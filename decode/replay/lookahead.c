#include "replay/lookahead.h"

#include "read/load.h"

void foresight_deinit(struct foresight *foresight)
{
	if (foresight->fates) {
		g_array_unref(foresight->fates);
		g_array_unref(foresight->open);
	}
	steps_deinit(&foresight->later);
}

uint64_t thread_open_until(const struct thread *thread)
{
	const struct trace *trace = thread->trace;

	// Where the trace stops early, the thread may have gone on to leave the frame.
	if (trace->run->logical || trace->state == TRACE_CUT || trace->ending.error)
		return thread->last;
	return trace->end;
}

static void reserve(GArray *array, size_t more)
{
	unsigned used = array->len;

	g_array_set_size(array, used + (unsigned)more);
	array->len = used;
}

// For @count more calls of begin_frame(), which is too frequent to call into GLib.
static void make_room(struct foresight *foresight, size_t count)
{
	reserve(foresight->fates, count);
	reserve(foresight->open, count);
}

static inline void begin_frame(struct foresight *foresight)
{
	g_array_index(foresight->open, unsigned, foresight->open->len++) = foresight->fates->len++;
}

// Leaves room for @later more.
static void begin_frames(struct foresight *foresight, size_t count, size_t later)
{
	make_room(foresight, count + later);
	while (count--)
		begin_frame(foresight);
}

static void end_frames(struct foresight *foresight, size_t count, struct fate fate)
{
	for (; count && foresight->open->len; count--) {
		unsigned index = g_array_index(foresight->open, unsigned, --foresight->open->len);

		g_array_index(foresight->fates, struct fate, index) = fate;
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
static void search_chunk(struct foresight *foresight, const struct thread *thread, size_t chunk,
			 size_t floor)
{
	struct steps *later = &foresight->later;
	size_t kept = max_u64(thread_chunk(thread, chunk)->kept, floor), marks = 0;

	steps_load(later, thread, chunk);

	size_t depth = later->head.depth;

	for (size_t i = 0; i < later->count && floor + foresight->open->len > kept; i++) {
		size_t ours = floor + foresight->open->len;
		uint32_t flags;

		depth += (size_t)step_effect(later, i, &marks, &flags);
		if (depth < ours)
			end_frames(foresight, ours - depth,
				   (struct fate){ later->times[i], flags });
	}
	if (floor + foresight->open->len > kept)
		end_frames(foresight, floor + foresight->open->len - kept,
			   (struct fate){ trace_time(thread->trace, later->head.start),
					  FRAME_EXIT_LOST });
}

static void search_onwards(struct foresight *foresight, const struct thread *thread, size_t chunk,
			   size_t floor)
{
	for (; chunk < thread->chunks->len && foresight->open->len; chunk++)
		if (thread_chunk(thread, chunk)->kept < floor + foresight->open->len)
			search_chunk(foresight, thread, chunk, floor);
	end_frames(foresight, SIZE_MAX, (struct fate){ thread_open_until(thread), FRAME_OPEN });
}

void foresee_frames(struct foresight *foresight, const struct thread *thread, size_t chunk,
		    size_t depth, size_t count)
{
	if (!foresight->fates) {
		foresight->fates = g_array_new(false, false, sizeof(struct fate));
		foresight->open = g_array_new(false, false, sizeof(unsigned));
	}
	g_array_set_size(foresight->fates, 0);
	foresight->taken = 0;
	begin_frames(foresight, count, 0);
	search_onwards(foresight, thread, chunk, depth);
}

// Takes the enters and exits from @step on. Return: the step of the next mark, or the count.
static size_t foresee_plain(struct foresight *foresight, const struct steps *steps, size_t step,
			    size_t *depth)
{
	struct fate *fates = (void *)foresight->fates->data;
	unsigned *open = (void *)foresight->open->data;
	unsigned begun = foresight->fates->len, open_count = foresight->open->len;
	const uint32_t *codes = steps->codes;
	const uint64_t *times = steps->times;
	size_t from = step;

	for (size_t count = steps->count; step < count && codes[step] != CODE_MARK; step++) {
		if (codes[step] != CODE_EXIT)
			open[open_count++] = begun++;
		else if (likely(open_count))
			fates[open[--open_count]] = (struct fate){ times[step] };
	}
	size_t enters = begun - foresight->fates->len, exits = step - from - enters;

	*depth += enters - exits;
	foresight->fates->len = begun;
	foresight->open->len = open_count;
	return step;
}

void foresee_steps(struct foresight *foresight, const struct thread *thread, size_t chunk,
		   const struct steps *steps)
{
	size_t depth = steps->head.depth, marks = 0;

	make_room(foresight, steps->count);
	for (size_t i = 0; (i = foresee_plain(foresight, steps, i, &depth)) < steps->count; i++) {
		uint32_t flags;
		int64_t effect = step_effect(steps, i, &marks, &flags);

		depth += (size_t)effect;
		if (effect == 1)
			begin_frame(foresight);
		else if (effect > 0)
			begin_frames(foresight, (size_t)effect, steps->count - i);
		else
			end_frames(foresight, (size_t)-effect,
				   (struct fate){ steps->times[i], flags });
	}
	search_onwards(foresight, thread, chunk + 1, depth - foresight->open->len);
}
