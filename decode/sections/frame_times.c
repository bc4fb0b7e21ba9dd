#include "sections/frame_times.h"

#include "base/pairs.h"

// The sampled span that a mark is in, or zeroes.
struct sample {
	const struct thread *thread;
	uint64_t id;
};

// A process has one sequence of frames of a name; without a shared clock, each thread has.
struct sequence {
	struct pair key; // the name's index, and that of the trace or the thread
	const struct name *name;
	uint64_t start;  // of the frame under way
	uint64_t breaks; // how many there had been then
	bool selected;
	struct sample sample;
};

// The changes of one trace that can hide marks. A logical run cannot tell when they came.
struct history {
	GPtrArray *pauses, *samples;
};

static struct history history_of(struct pool *pool, const struct trace *trace)
{
	struct history history = { pool_pointers(pool, g_ptr_array_new()),
				   pool_pointers(pool, g_ptr_array_new()) };
	bool logical = trace->run->logical;

	EACH_ELEMENT (struct change, change, trace->changes) {
		if (change->kind == CHANGE_PAUSE && change->value && !logical)
			g_ptr_array_add(history.pauses, change);
		if (change->kind == CHANGE_SAMPLE && (change->value > 1 || !logical))
			g_ptr_array_add(history.samples, change);
	}
	return history;
}

static void row_destroy(void *row)
{
	histogram_deinit(&((struct frame_row *)row)->tally.histogram);
	g_free(row);
}

static void *frame_times_create(const struct query *query, G_GNUC_UNUSED struct paths *paths)
{
	struct frame_times *times = pool_new(query->pool, struct frame_times, 1);

	times->query = query;
	times->sequences = pool_table(query->pool, pairs_create(g_free));
	times->rows = section_rows_create(query, row_destroy);
	times->histories = pool_new(query->pool, struct history, query->run->traces->len);
	EACH_POINTER (const struct trace, trace, query->run->traces)
		times->histories[trace->index] = history_of(query->pool, trace);
	return times;
}

// The last of @changes, a trace's of one kind, that came by @time; or NULL.
static const struct change *last_by(const GPtrArray *changes, uint64_t time)
{
	size_t low = 0, high = changes->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const struct change *)changes->pdata[middle])->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? changes->pdata[low - 1] : NULL;
}

static bool was_paused(const struct history *history, uint64_t from, uint64_t to)
{
	const struct change *pause = last_by(history->pauses, to);

	return pause && pause->time >= from;
}

static struct sample sample_around(const struct history *history, const struct event *event)
{
	bool logical = event->thread->trace->run->logical;
	const struct change *rule = last_by(history->samples, logical ? UINT64_MAX : event->time);

	for (uint32_t i = 0; rule && rule->value > 1 && i < event->depth; i++)
		if (!*rule->text || name_matches(event->stack[i].site->name, rule->text))
			return (struct sample){ event->thread, event->stack[i].id };
	return (struct sample){ 0 };
}

// Whether no mark can be missing between the two.
static bool are_adjacent(struct frame_times *times, const struct sequence *last,
			 const struct sequence *next, const struct history *history)
{
	if (last->sample.thread != next->sample.thread || last->sample.id != next->sample.id) {
		query_warn(times->query,
			   "frames of '%s' are left out because of sampling; call rec_frame() "
			   "outside the sampled spans",
			   next->name->text);
		return false;
	}
	return last->breaks == next->breaks && !was_paused(history, last->start, next->start);
}

static void add_frame(struct frame_times *times, const struct sequence *sequence, uint64_t end)
{
	struct frame_row *row = section_row(times->rows, sequence->name, sizeof(*row));

	row->name = sequence->name;
	if (end - sequence->start > row->tally.max || !row->tally.whole)
		row->slowest_at = sequence->start;
	tally_add_duration(&row->tally, end - sequence->start, 1);
}

static void frame_times_take(void *section, const struct event *event, bool selected)
{
	struct frame_times *times = section;

	times->breaks += event->mark.kind == MARK_GAP;
	if (event->mark.kind != MARK_FRAME)
		return;

	const struct trace *trace = event->thread->trace;
	const struct history *history = &times->histories[trace->index];
	const struct name *name = event->mark.site->name;
	uint32_t owner = trace->run->logical ? event->thread->index : trace->index;
	struct sequence *sequence =
		pairs_get(times->sequences, name->index, owner, sizeof(*sequence));
	const struct sequence next = { sequence->key, name,     event->time,
				       times->breaks, selected, sample_around(history, event) };

	if (selected && sequence->selected && are_adjacent(times, sequence, &next, history))
		add_frame(times, sequence, event->time);
	*sequence = next;
}

static bool frame_times_finish(void *section)
{
	return g_tree_nnodes(((struct frame_times *)section)->rows);
}

const struct section_type frame_section = {
	.marks = 1ull << MARK_FRAME,
	.create = frame_times_create,
	.take = frame_times_take,
	.finish = frame_times_finish,
};
