#include "export/collect/figures.h"

#include "base/order.h"
#include "export/collect/exponential.h"
#include "model/profile.h"
#include "replay/parallel.h"
#include "replay/values.h"

struct gathering {
	const struct run *run;
	struct intervals *intervals;
	struct exponential exponential;
};

struct part {
	const struct gathering *gathering;
	GHashTable *table;       // struct figures, by the interval's end, and by trace and name
	struct figures **latest; // by name index
	struct period *period;   // of the thread that is being read
};

static void figures_destroy(void *data)
{
	histogram_deinit(&((struct figures *)data)->histogram);
	g_free(data);
}

static __attribute__((noinline)) struct figures *find_slowly(struct part *part, uint32_t name,
							     uint64_t time)
{
	struct period *period = part->period;

	if (time < period->first || time > period->last)
		return NULL;

	struct time_range interval = intervals_at(part->gathering->intervals, period, time);
	struct figures *figures =
		pairs_get(part->table, interval.end, (uint64_t)period->trace->index << 32 | name,
			  sizeof(*figures));

	figures->period = period;
	figures->name = part->gathering->run->names->pdata[name];
	figures->interval = interval;
	return part->latest[name] = figures;
}

// Return: NULL if @time is outside the period.
static ALWAYS_INLINE struct figures *find(struct part *part, uint32_t name, uint64_t time)
{
	struct figures *figures = part->latest[name];

	if (likely(figures && figures->period == part->period && time > figures->interval.start &&
		   time <= figures->interval.end))
		return figures;
	return find_slowly(part, name, time);
}

static ALWAYS_INLINE void add_duration(const struct part *part, struct figures *figures,
				       uint64_t duration)
{
	figures->min = figures->whole++ ? min_u64(figures->min, duration) : duration;
	figures->max = max_u64(figures->max, duration);
	figures->sum += duration;
	histogram_count(&figures->histogram,
			exponential_bucket(&part->gathering->exponential, duration));
}

// Between exports that follow each other, a call counts once and with all its time. It is the
// slowest calls that are likeliest to be open at a checkpoint.
static __attribute__((noinline)) void count_flagged(struct part *part, const struct frame *frame)
{
	const struct period *period = part->period;
	uint32_t flags = frame->flags;

	if (!frame_is_call(frame) || (flags & FRAME_OPEN && period->goes_on))
		return;

	struct figures *figures = find(part, frame->name, frame->end);

	if (!figures)
		return;
	figures->calls++;
	if (period->resumed && !period->trace->info.attached)
		flags &= ~(uint32_t)FRAME_EARLIER;
	if (!(flags & FRAME_NOT_WHOLE))
		add_duration(part, figures,
			     frame->flags & FRAME_EARLIER ? frame->end - frame->begun
							  : frame->times.total);
}

static ALWAYS_INLINE void count_exit(void *part, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct figures *figures;

	if (unlikely(frame->flags)) {
		count_flagged(part, frame);
	} else if (likely(figures = find(part, frame->name, frame->end))) {
		figures->calls++;
		add_duration(part, figures, frame->times.total);
	}
}

static void set_value(struct figures *figures, struct value value, uint64_t time)
{
	if (figures->is_counter && time < figures->value_time)
		return;
	figures->is_counter = true;
	figures->value = value;
	figures->value_time = time;
}

static void count_mark(struct part *part, const struct mark *mark, uint64_t time)
{
	struct figures *figures;

	if (mark_fails_span(mark) && (figures = find(part, mark->span->name, time)))
		figures->errors++;
	if (mark->kind == MARK_COUNTER && !value_is_string(mark_value(mark)) &&
	    (figures = find(part, mark->site->name->index, time)))
		set_value(figures, mark_value(mark), time);
}

static ALWAYS_INLINE void count_event(void *data, const struct event *event)
{
	struct part *part = data;

	part->period = &part->gathering->intervals->periods[event->thread->trace->index];
	if (event->kind == EVENT_MARK)
		count_mark(part, &event->mark, event->time);
}

static void take_events(void *part, struct replay *replay)
{
	static const struct visitor visitor = { .leave = count_exit, .event = count_event };

	replay_visit(replay, &visitor, part);
}

static void figures_add(struct figures *sum, const struct figures *more)
{
	if (more->whole)
		sum->min = sum->whole ? min_u64(sum->min, more->min) : more->min;
	sum->max = max_u64(sum->max, more->max);
	sum->calls += more->calls;
	sum->errors += more->errors;
	sum->whole += more->whole;
	sum->sum += more->sum;
	histogram_merge(&sum->histogram, &more->histogram);
	if (more->is_counter)
		set_value(sum, more->value, more->value_time);
}

static void merge_part(void *data, const void *next)
{
	struct part *part = data;
	GHashTableIter iterator;
	void *more;

	g_hash_table_iter_init(&iterator, ((const struct part *)next)->table);
	while (g_hash_table_iter_next(&iterator, &more, NULL)) {
		struct figures *figures = g_hash_table_lookup(part->table, more);

		if (figures) {
			figures_add(figures, more);
		} else {
			g_hash_table_iter_steal(&iterator);
			g_hash_table_add(part->table, more);
		}
	}
}

static void *create_part(void *context)
{
	const struct gathering *gathering = context;
	struct part *part = g_new(struct part, 1);

	*part = (struct part){ gathering, pairs_create(figures_destroy),
			       g_new0(struct figures *, gathering->run->names->len) };
	return part;
}

static void destroy_part(void *data)
{
	struct part *part = data;

	g_hash_table_unref(part->table);
	g_free(part->latest);
	g_free(part);
}

static int by_process_time_and_name(const void *a, const void *b)
{
	const struct figures *left = *(struct figures *const *)a;
	const struct figures *right = *(struct figures *const *)b;

	return compare_u64(left->period->trace->index, right->period->trace->index)
		       ?: compare_u64(left->interval.end, right->interval.end)
				  ?: compare_u64(left->name->index, right->name->index);
}

GPtrArray *figures_gather(struct query *query, struct intervals *intervals)
{
	// A call counts where it ends, so nothing is owed to a frame that is open at a cut.
	static const struct reducer reducer = { create_part,   destroy_part,  take_events,
						visit_nothing, visit_nothing, merge_part };
	struct gathering *gathering = pool_new(query->pool, struct gathering, 1);
	GPtrArray *list = pool_pointers(query->pool, g_ptr_array_new());
	GHashTableIter iterator;

	gathering->run = query->run;
	gathering->intervals = intervals;
	exponential_init(&gathering->exponential);

	struct part *part =
		parallel_reduce(&query->walker, query->run, &query->selection, &reducer, gathering);

	pool_take(query->pool, part, destroy_part);
	g_hash_table_iter_init(&iterator, part->table);
	for (void *figures; g_hash_table_iter_next(&iterator, &figures, NULL);)
		g_ptr_array_add(list, figures);
	g_ptr_array_sort(list, by_process_time_and_name);
	intervals_find_holes(intervals, query);
	EACH_POINTER (struct figures, figures, list)
		figures->all_traffic = period_has_all_traffic(figures->period, figures->interval) &&
				       !figures->name->muted;
	return list;
}

void figures_accumulate(GPtrArray *list, const struct run *run)
{
	g_autofree const struct figures **latest = g_new0(const struct figures *, run->names->len);

	EACH_POINTER (struct figures, figures, list) {
		const struct figures *before = latest[figures->name->index];

		latest[figures->name->index] = figures;
		if (before && before->period == figures->period &&
		    before->all_traffic == figures->all_traffic) {
			figures_add(figures, before);
			figures->interval.start = before->interval.start;
		}
	}
}
