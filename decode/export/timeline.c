// A timeline with a size limit takes two passes. The survey prices every item, and the second pass
// writes those that fit the budgets. A span's rank is its duration, which is never more than its
// parent's, so the longest spans come with their ancestors. Markers have a budget of their own.
#include "export/timeline.h"

#include "base/units.h"
#include "common/format/chunk.h"
#include "export/export.h"
#include "export/size_budget.h"
#include "replay/visit.h"

// Markers may take one part in this many from the spans.
#define MARKERS_PART 4
#define NEEDS_MAX 3

// frame->user is the span's values (a GArray, or NULL), with these in its low bits.
enum {
	SPAN_LEFT_OUT = 1 << 0,
	SPAN_AT_CUT = 1 << 1,
	SPAN_BITS = SPAN_LEFT_OUT | SPAN_AT_CUT,
};

enum definition_kind {
	DEFINE_PROCESS,
	DEFINE_THREAD,
	DEFINE_SITE,
	DEFINE_COUNTER,
};

struct definition {
	uint32_t price;
	bool priced, written;
	// Of a site, in the thread whose index is `span_thread` less 1: the most that a span
	// without values costs, and the highest rank whose needs are counted.
	uint32_t span_thread, span_price, span_rank;
};

// The definitions that an item needs, in the order in which they must be written.
struct needs {
	const struct site *site;
	enum definition_kind kinds[NEEDS_MAX];
	size_t count;
};

struct timeline {
	struct query *query;
	const struct timeline_ops *ops;
	struct timeline_target target;
	struct out *counter; // only counts
	bool surveying;
	struct definition *definitions;
	struct definition *sites; // among those: the current process's, by id
	size_t first_of[DEFINE_COUNTER + 1];
	bool thread_written;
	struct size_budget spans, markers;
	// By rank: the most that any span's values cost. They are known only at its end, and are
	// never dropped, so a span that is kept reserves this much.
	uint64_t reserves[RANK_COUNT];
	struct marker stretch; // waits for the next event, which ends it
	struct fields fields;
	uint64_t span_count, spans_left_out, longest_left_out, markers_left_out, keys_left_out;
};

static inline size_t definition_number(const struct timeline *timeline, enum definition_kind kind,
				       const struct site *site)
{
	const struct timeline_target *target = &timeline->target;

	return timeline->first_of[kind] + (kind == DEFINE_PROCESS ? target->process
					   : kind == DEFINE_THREAD
						   ? target->thread->index
						   : target_site_number(target, site));
}

static inline struct needs span_needs(const struct frame *frame)
{
	return (struct needs){ frame->site, { DEFINE_PROCESS, DEFINE_THREAD, DEFINE_SITE }, 3 };
}

static struct needs marker_needs(const struct marker *marker)
{
	return (struct needs){ marker->site,
			       { DEFINE_PROCESS, DEFINE_THREAD, DEFINE_COUNTER },
			       marker->kind == MARKER_COUNTER ? 3 : 2 };
}

static void define(const struct timeline_ops *ops, const struct timeline_target *target,
		   enum definition_kind kind, const struct site *site)
{
	if (kind == DEFINE_PROCESS)
		ops->define_process(target);
	else if (kind == DEFINE_THREAD)
		ops->define_thread(target);
	else if (kind == DEFINE_SITE && ops->define_site)
		ops->define_site(target, site);
	else if (kind == DEFINE_COUNTER && ops->define_counter)
		ops->define_counter(target, site);
}

// A target whose output only counts, so that out_size() gives the price of what is written.
static struct timeline_target counting_target(const struct timeline *timeline)
{
	struct timeline_target counter = timeline->target;

	counter.out = timeline->counter;
	counter.out->at = counter.out->buffer;
	counter.out->flushed = 0;
	counter.partial = true;
	return counter;
}

static uint64_t span_price(const struct timeline *timeline, const struct frame *frame,
			   struct args args)
{
	const struct timeline_target counter = counting_target(timeline);
	const struct thread *thread = counter.thread;
	const struct frame widest = {
		.site = frame->site,
		.id = thread->dropped + thread->events + thread->lost + DEPTH_MAX,
		.start = thread->trace->end,
		.end = thread->trace->end,
	};

	timeline->ops->begin(&counter, &widest);
	timeline->ops->end(&counter, &widest, args);
	return out_size(counter.out);
}

static inline uint64_t bare_span_price(const struct timeline *timeline, const struct frame *frame)
{
	struct definition *site = &timeline->sites[frame->site->id];

	if (unlikely(site->span_thread != timeline->target.thread->index + 1)) {
		site->span_thread = timeline->target.thread->index + 1;
		site->span_rank = 0;
		site->span_price = (uint32_t)span_price(timeline, frame, (struct args){ 0 });
	}
	return site->span_price;
}

static uint64_t marker_price(const struct timeline *timeline, const struct marker *marker)
{
	const struct timeline_target counter = counting_target(timeline);

	timeline->ops->marker(&counter, marker);
	return out_size(counter.out);
}

static void count_needs(struct timeline *timeline, struct size_budget *budget, uint32_t rank,
			struct needs needs)
{
	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);
		struct definition *definition = &timeline->definitions[number];

		if (!definition->priced) {
			const struct timeline_target counter = counting_target(timeline);

			define(timeline->ops, &counter, needs.kinds[i], needs.site);
			definition->price = (uint32_t)out_size(counter.out);
			definition->priced = true;
		}
		budget_need(budget, rank, number, definition->price);
	}
}

// For an item at the cut: what it must pay for definitions that no item above the cut does.
static uint64_t needs_price(const struct timeline *timeline, const struct size_budget *budget,
			    struct needs needs)
{
	uint64_t price = 0;

	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);

		if (!timeline->definitions[number].written &&
		    budget->needed_at[number] <= budget->cut)
			price += timeline->definitions[number].price;
	}
	return price;
}

static void write_needs(struct timeline *timeline, struct needs needs)
{
	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);

		if (!timeline->definitions[number].written)
			define(timeline->ops, &timeline->target, needs.kinds[i], needs.site);
		timeline->definitions[number].written = true;
	}
	timeline->thread_written = true;
}

static bool keep_marker(struct timeline *timeline, const struct marker *marker)
{
	struct size_budget *budget = &timeline->markers;

	if (marker->rank != budget->cut)
		return marker->rank > budget->cut;
	uint64_t price = marker_price(timeline, marker) +
			 needs_price(timeline, budget, marker_needs(marker));

	return budget_offer(budget, price) && budget_pay(budget, price, 0);
}

static void take_marker(struct timeline *timeline, const struct marker *marker)
{
	if (timeline->surveying) {
		timeline->markers.bytes[marker->rank] += marker_price(timeline, marker);
		count_needs(timeline, &timeline->markers, marker->rank, marker_needs(marker));
	} else if (keep_marker(timeline, marker)) {
		write_needs(timeline, marker_needs(marker));
		timeline->ops->marker(&timeline->target, marker);
	} else {
		timeline->markers_left_out++;
	}
}

static GArray *values_of(struct frame *frame)
{
	if (frame->user <= SPAN_BITS)
		frame->user |= (uint64_t)values_create();
	return (GArray *)(frame->user & ~(uint64_t)SPAN_BITS);
}

static void take_mark(struct timeline *timeline, const struct event *event)
{
	struct frame *span = event->mark.span;
	bool is_kept = span && !(span->user & SPAN_LEFT_OUT);
	const struct field *value = is_kept ? mark_span_value(&timeline->fields, event) : NULL;
	size_t limit = event->mark.kind == MARK_ATTR ? SPAN_VALUES_MAX : SIZE_MAX;
	struct marker marker;

	if (value && !values_set(values_of(span), *value, limit))
		timeline->keys_left_out += !timeline->surveying;
	if (!marker_of_mark(&marker, event, &timeline->fields))
		return;
	// A switch may have begun before the window.
	marker.time = max_u64(marker.time, timeline->query->selection.from);
	if (event->mark.kind == MARK_SUSPEND)
		timeline->stretch = marker;
	else if (marker.time <= marker.end)
		take_marker(timeline, &marker);
}

static void end_stretch(struct timeline *timeline, const struct event *next)
{
	if (next && next->thread == timeline->target.thread)
		timeline->stretch.end = next->time;
	take_marker(timeline, &timeline->stretch);
	timeline->stretch.kind = MARKER_INSTANT;
}

static inline uint32_t span_rank(const struct frame *frame)
{
	return histogram_bucket(frame_duration(frame)) + 1;
}

static inline bool span_is_bare(const struct frame *frame)
{
	return !((frame->user & ~(uint64_t)SPAN_BITS) | frame_shown_flags(frame) |
		 frame->times.suspended) &&
	       !shares_are_any(frame->times.sched);
}

// Writes the end of a span, unless this is the survey. Returns the price of its values, if needed.
static uint64_t end_with_values(struct timeline *timeline, struct frame *frame)
{
	g_autoptr(GArray) values = values_of(frame);

	values_add_inferred(values, frame, timeline->query->run);

	const struct args args = { (const struct field *)(void *)values->data, values->len };

	if (!timeline->surveying)
		timeline->ops->end(&timeline->target, frame, args);
	if (!timeline->surveying && !(frame->user & SPAN_AT_CUT))
		return 0;
	return span_price(timeline, frame, args) - bare_span_price(timeline, frame);
}

static ALWAYS_INLINE void survey_span(void *data, struct frame *frame,
				      G_GNUC_UNUSED struct frame *parent)
{
	struct timeline *timeline = data;
	struct definition *site = &timeline->sites[frame->site->id];
	uint32_t rank = span_rank(frame);

	timeline->span_count++;
	timeline->spans.bytes[rank] += bare_span_price(timeline, frame);
	if (unlikely(rank > site->span_rank)) {
		count_needs(timeline, &timeline->spans, rank, span_needs(frame));
		site->span_rank = rank;
	}
	if (likely(span_is_bare(frame)))
		return;
	uint64_t price = end_with_values(timeline, frame);

	timeline->spans.bytes[rank] += price;
	timeline->reserves[rank] = max_u64(timeline->reserves[rank], price);
}

static inline bool keep_span(struct timeline *timeline, struct frame *frame, uint64_t parent)
{
	struct size_budget *budget = &timeline->spans;
	uint32_t rank = span_rank(frame);

	if (rank != budget->cut)
		return rank > budget->cut && !(parent & SPAN_LEFT_OUT);
	uint64_t price = bare_span_price(timeline, frame);

	if (unlikely(!timeline->thread_written || !timeline->sites[frame->site->id].written))
		price += needs_price(timeline, budget, span_needs(frame));
	frame->user = SPAN_AT_CUT;
	// A child at the cut is kept along with a parent at the cut, so that chains stay whole.
	return (budget_offer(budget, price) || parent & SPAN_AT_CUT) && !(parent & SPAN_LEFT_OUT) &&
	       budget_pay(budget, price, timeline->reserves[rank]);
}

static ALWAYS_INLINE void begin_span(void *data, struct frame *frame, struct frame *parent)
{
	struct timeline *timeline = data;

	if (timeline->spans.cut && !keep_span(timeline, frame, parent->user)) {
		frame->user = SPAN_LEFT_OUT;
		timeline->spans_left_out++;
		timeline->longest_left_out =
			max_u64(timeline->longest_left_out, frame_duration(frame));
		if (timeline->ops->leave_out)
			timeline->ops->leave_out(&timeline->target, frame);
		return;
	}
	if (unlikely(!timeline->thread_written || !timeline->sites[frame->site->id].written))
		write_needs(timeline, span_needs(frame));
	timeline->ops->begin(&timeline->target, frame);
}

static ALWAYS_INLINE void end_span(void *data, struct frame *frame,
				   G_GNUC_UNUSED struct frame *parent)
{
	struct timeline *timeline = data;
	uint64_t price = 0;

	if (frame->user & SPAN_LEFT_OUT)
		return;
	if (likely(span_is_bare(frame)))
		timeline->ops->end(&timeline->target, frame, (struct args){ 0 });
	else
		price = end_with_values(timeline, frame);
	if (unlikely(frame->user & SPAN_AT_CUT)) {
		uint64_t reserve = timeline->reserves[timeline->spans.cut];

		timeline->spans.left += reserve - min_u64(reserve, price);
	}
}

static void turn_to(struct timeline *timeline, const struct thread *thread)
{
	target_turn_to(&timeline->target, thread);
	timeline->sites = &timeline->definitions[timeline->first_of[DEFINE_SITE] +
						 timeline->target.first_site];
	timeline->thread_written = false;
}

static ALWAYS_INLINE void take_event(void *data, const struct event *event)
{
	struct timeline *timeline = data;

	if (unlikely(timeline->stretch.kind == MARKER_STRETCH))
		end_stretch(timeline, event);
	if (unlikely(event->thread != timeline->target.thread))
		turn_to(timeline, event->thread);
	if (unlikely(event->kind == EVENT_MARK))
		take_mark(timeline, event);
}

static void make_pass(struct timeline *timeline, bool surveying)
{
	static const struct visitor survey = { NULL, survey_span, take_event };
	static const struct visitor write_all = { begin_span, end_span, take_event };
	static const struct visitor write_longest = { begin_span, end_span, take_event,
						      .lookahead = true };
	struct replay *replay = query_replay(timeline->query, REPLAY_BY_THREAD);

	timeline->surveying = surveying;
	if (surveying)
		replay_visit(replay, &survey, timeline);
	else if (timeline->spans.cut)
		replay_visit(replay, &write_longest, timeline);
	else
		replay_visit(replay, &write_all, timeline);
	if (timeline->stretch.kind == MARKER_STRETCH)
		end_stretch(timeline, NULL);
}

static void share_out(struct timeline *timeline, uint64_t bytes)
{
	uint64_t spans = budget_total(&timeline->spans), markers = budget_total(&timeline->markers);

	markers = min_u64(markers, max_u64(bytes / MARKERS_PART, bytes - min_u64(bytes, spans)));
	budget_settle(&timeline->markers, markers);
	budget_settle(&timeline->spans, bytes - markers);
	timeline->target.partial = timeline->spans.cut || timeline->markers.cut;
}

static void warn_left_out(const struct timeline *timeline)
{
	const struct run *run = timeline->query->run;
	g_autoptr(GString) what = g_string_new(NULL);

	if (timeline->keys_left_out)
		query_warn(timeline->query, "left out %s of spans that already had %d",
			   human_amount(timeline->keys_left_out, "value").text, SPAN_VALUES_MAX);
	if (timeline->spans_left_out)
		g_string_printf(what, "%s of %s, none longer than %s",
				human_count(timeline->spans_left_out).text,
				human_amount(timeline->span_count, "span").text,
				human_duration(timeline->longest_left_out, run->logical).text);
	if (timeline->markers_left_out)
		g_string_append_printf(what, "%s%s of the logs, counter values and other marks",
				       what->len ? ", and " : "",
				       human_count(timeline->markers_left_out).text);
	if (what->len)
		query_warn(timeline->query,
			   "to fit in %s, the timeline leaves out %s; use --from, --to, --around "
			   "or --max-size",
			   human_size(export_max_size()).text, what->str);
}

static struct timeline *timeline_create(struct query *query, struct out *out,
					const struct timeline_ops *ops)
{
	struct timeline *timeline = pool_new(query->pool, struct timeline, 1);
	size_t *first_of = timeline->first_of;

	timeline->query = query;
	timeline->ops = ops;
	timeline->counter = out_open_counter();
	target_init(&timeline->target, query, out);
	first_of[DEFINE_THREAD] = query->run->traces->len;
	first_of[DEFINE_SITE] = first_of[DEFINE_THREAD] + query->run->threads->len;
	first_of[DEFINE_COUNTER] = first_of[DEFINE_SITE] + timeline->target.site_count;

	size_t count = first_of[DEFINE_COUNTER] + timeline->target.site_count;

	timeline->definitions = pool_new(query->pool, struct definition, count);
	timeline->spans.needed_at = pool_new(query->pool, uint16_t, count + 1);
	timeline->markers.needed_at = pool_new(query->pool, uint16_t, count + 1);
	return timeline;
}

void timeline_write(struct query *query, struct out *out, const struct timeline_ops *ops,
		    size_t tail)
{
	struct timeline *timeline = timeline_create(query, out, ops);
	uint64_t limit = export_max_size();

	query->selection.calls_only = true;
	if (limit != SIZE_UNLIMITED) {
		make_pass(timeline, true);
		share_out(timeline, limit - min_u64(limit, out_size(out) + tail));
	}
	query->selection.lookahead = timeline->spans.cut;
	make_pass(timeline, false);
	query->selection.lookahead = query->selection.calls_only = false;
	if (!timeline->target.thread)
		query_found_nothing(query);
	warn_left_out(timeline);
	fields_deinit(&timeline->fields);
	out_close(timeline->counter);
}
