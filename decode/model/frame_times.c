#include "model/frame_times.h"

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
	return times;
}

static bool was_paused(const struct trace *trace, uint64_t from, uint64_t to)
{
	for (unsigned i = trace->changes->len; !trace->run->logical && i--;) {
		const struct change *change = &g_array_index(trace->changes, struct change, i);

		if (change->time < from)
			break;
		if (change->kind == CHANGE_PAUSE && change->value && change->time <= to)
			return true;
	}
	return false;
}

static struct sample sample_around(const struct event *event)
{
	const struct trace *trace = event->thread->trace;
	const struct change *rule = NULL;

	EACH_ELEMENT (const struct change, change, trace->changes) {
		if (change->kind == CHANGE_SAMPLE &&
		    (trace->run->logical ? change->value > 1 : change->time <= event->time))
			rule = change;
	}
	for (uint32_t i = 0; rule && rule->value > 1 && i < event->depth; i++)
		if (!*rule->text || name_matches(event->stack[i].site->name, rule->text))
			return (struct sample){ event->thread, event->stack[i].id };
	return (struct sample){ 0 };
}

// Whether no mark can be missing between the two.
static bool are_adjacent(struct frame_times *times, const struct sequence *last,
			 const struct sequence *next, const struct trace *trace)
{
	if (last->sample.thread != next->sample.thread || last->sample.id != next->sample.id) {
		query_warn(times->query,
			   "frames of '%s' are left out, since sampling may have dropped the marks "
			   "between them; call rec_frame() outside the sampled spans",
			   next->name->text);
		return false;
	}
	return last->breaks == next->breaks && !was_paused(trace, last->start, next->start);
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
	const struct name *name = event->mark.site->name;
	uint32_t owner = trace->run->logical ? event->thread->index : trace->index;
	struct sequence *sequence =
		pairs_get(times->sequences, name->index, owner, sizeof(*sequence));
	const struct sequence next = { sequence->key, name,     event->time,
				       times->breaks, selected, sample_around(event) };

	if (selected && sequence->selected && are_adjacent(times, sequence, &next, trace))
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
