// A capped timeline takes two passes. The survey prices every item; the second pass writes those
// that the quotas keep. A span's rank is its duration, which is never more than its parent's, so
// the longest spans come with their ancestors. Notes have no duration, and a quota of their own.
#include "export/timeline.h"

#include "base/units.h"
#include "common/format/chunk.h"
#include "export/export.h"
#include "export/size_budget.h"

// Notes may take one part in this many from the spans.
#define NOTES_PART 4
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
	const struct painter *painter;
	struct canvas canvas;
	struct out *scale; // only counts
	bool surveying;
	struct definition *definitions;
	struct definition *sites; // among those: the current process's, by id
	size_t first_of[DEFINE_COUNTER + 1];
	bool thread_written;
	struct quota spans, notes;
	// By rank: the dearest values of any span. They are known only at its end, and never
	// dropped.
	uint64_t deposits[RANK_COUNT];
	struct note stretch; // waits for the next event, which ends it
	GString *scratch;
	uint64_t span_count, spans_left_out, longest_left_out, notes_left_out, keys_left_out;
};

static inline size_t definition_number(const struct timeline *timeline, enum definition_kind kind,
				       const struct site *site)
{
	const struct canvas *canvas = &timeline->canvas;

	return timeline->first_of[kind] + (kind == DEFINE_PROCESS ? canvas->process
					   : kind == DEFINE_THREAD
						   ? canvas->thread->index
						   : canvas_site_number(canvas, site));
}

static inline struct needs span_needs(const struct frame *frame)
{
	return (struct needs){ frame->site, { DEFINE_PROCESS, DEFINE_THREAD, DEFINE_SITE }, 3 };
}

static struct needs note_needs(const struct note *note)
{
	return (struct needs){ note->site,
			       { DEFINE_PROCESS, DEFINE_THREAD, DEFINE_COUNTER },
			       note->kind == NOTE_COUNTER ? 3 : 2 };
}

static void define(const struct painter *painter, const struct canvas *canvas,
		   enum definition_kind kind, const struct site *site)
{
	if (kind == DEFINE_PROCESS)
		painter->define_process(canvas);
	else if (kind == DEFINE_THREAD)
		painter->define_thread(canvas);
	else if (kind == DEFINE_SITE && painter->define_site)
		painter->define_site(canvas, site);
	else if (kind == DEFINE_COUNTER && painter->define_counter)
		painter->define_counter(canvas, site);
}

// A canvas on which out_size() gives the price of what is painted.
static struct canvas empty_scale(const struct timeline *timeline)
{
	struct canvas scale = timeline->canvas;

	scale.out = timeline->scale;
	scale.out->at = scale.out->buffer;
	scale.out->flushed = 0;
	scale.partial = true;
	return scale;
}

static uint64_t weigh_span(const struct timeline *timeline, const struct frame *frame,
			   struct args args)
{
	const struct canvas scale = empty_scale(timeline);
	const struct thread *thread = scale.thread;
	const struct frame widest = {
		.site = frame->site,
		.id = thread->dropped + thread->events + thread->lost + DEPTH_MAX,
		.start = thread->trace->end,
		.end = thread->trace->end,
	};

	timeline->painter->begin(&scale, &widest);
	timeline->painter->end(&scale, &widest, args);
	return out_size(scale.out);
}

static inline uint64_t bare_span_price(const struct timeline *timeline, const struct frame *frame)
{
	struct definition *site = &timeline->sites[frame->site->id];

	if (unlikely(site->span_thread != timeline->canvas.thread->index + 1)) {
		site->span_thread = timeline->canvas.thread->index + 1;
		site->span_rank = 0;
		site->span_price = (uint32_t)weigh_span(timeline, frame, (struct args){ 0 });
	}
	return site->span_price;
}

static uint64_t note_price(const struct timeline *timeline, const struct note *note)
{
	const struct canvas scale = empty_scale(timeline);

	timeline->painter->note(&scale, note);
	return out_size(scale.out);
}

static void count_needs(struct timeline *timeline, struct quota *quota, uint32_t rank,
			struct needs needs)
{
	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);
		struct definition *definition = &timeline->definitions[number];

		if (!definition->priced) {
			const struct canvas scale = empty_scale(timeline);

			define(timeline->painter, &scale, needs.kinds[i], needs.site);
			definition->price = (uint32_t)out_size(scale.out);
			definition->priced = true;
		}
		quota_need(quota, rank, number, definition->price);
	}
}

// For an item at the cut: what it must pay for definitions that no item above the cut does.
static uint64_t needs_price(const struct timeline *timeline, const struct quota *quota,
			    struct needs needs)
{
	uint64_t price = 0;

	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);

		if (!timeline->definitions[number].written &&
		    quota->needed_at[number] <= quota->cut)
			price += timeline->definitions[number].price;
	}
	return price;
}

static void write_needs(struct timeline *timeline, struct needs needs)
{
	for (size_t i = 0; i < needs.count; i++) {
		size_t number = definition_number(timeline, needs.kinds[i], needs.site);

		if (!timeline->definitions[number].written)
			define(timeline->painter, &timeline->canvas, needs.kinds[i], needs.site);
		timeline->definitions[number].written = true;
	}
	timeline->thread_written = true;
}

static bool keep_note(struct timeline *timeline, const struct note *note)
{
	struct quota *quota = &timeline->notes;

	if (note->rank != quota->cut)
		return note->rank > quota->cut;
	uint64_t price =
		note_price(timeline, note) + needs_price(timeline, quota, note_needs(note));

	return quota_offer(quota, price) && quota_pay(quota, price, 0);
}

static void take_note(struct timeline *timeline, const struct note *note)
{
	if (timeline->surveying) {
		timeline->notes.bytes[note->rank] += note_price(timeline, note);
		count_needs(timeline, &timeline->notes, note->rank, note_needs(note));
	} else if (keep_note(timeline, note)) {
		write_needs(timeline, note_needs(note));
		timeline->painter->note(&timeline->canvas, note);
	} else {
		timeline->notes_left_out++;
	}
}

static GArray *values_of(struct frame *frame)
{
	if (frame->user <= SPAN_BITS)
		frame->user |= (uint64_t)span_values_create();
	return (GArray *)(frame->user & ~(uint64_t)SPAN_BITS);
}

static void take_mark(struct timeline *timeline, const struct event *event)
{
	struct frame *span = event->mark.span;
	struct note note;

	if (span && !(span->user & SPAN_LEFT_OUT) &&
	    !span_values_add(values_of(span), &event->mark))
		timeline->keys_left_out += !timeline->surveying;
	if (!note_of_mark(&note, event, timeline->scratch))
		return;
	if (note.kind == NOTE_STRETCH)
		timeline->stretch = note;
	else
		take_note(timeline, &note);
}

static void end_stretch(struct timeline *timeline, const struct event *next)
{
	if (next && next->thread == timeline->canvas.thread)
		timeline->stretch.end = next->time;
	take_note(timeline, &timeline->stretch);
	timeline->stretch.kind = NOTE_INSTANT;
}

static inline uint32_t span_rank(const struct frame *frame)
{
	return histogram_bucket(frame->end - frame->start) + 1;
}

static inline bool span_is_bare(const struct frame *frame)
{
	return !((frame->user & ~(uint64_t)SPAN_BITS) | frame->flags | frame->suspended);
}

// Writes the end of a span, unless this is the survey. Returns the price of its values, if needed.
static uint64_t end_with_values(struct timeline *timeline, struct frame *frame)
{
	g_autoptr(GArray) values = values_of(frame);

	span_values_finish(values, frame, timeline->query->run->logical);

	const struct args args = { (const struct arg *)(void *)values->data, values->len };

	if (!timeline->surveying)
		timeline->painter->end(&timeline->canvas, frame, args);
	if (!timeline->surveying && !(frame->user & SPAN_AT_CUT))
		return 0;
	return weigh_span(timeline, frame, args) - bare_span_price(timeline, frame);
}

static inline void survey_span(struct timeline *timeline, struct frame *frame)
{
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
	timeline->deposits[rank] = max_u64(timeline->deposits[rank], price);
}

static inline bool keep_span(struct timeline *timeline, struct frame *frame)
{
	struct quota *quota = &timeline->spans;
	uint64_t parent = frame->depth > 1 ? frame[-1].user : 0;
	uint32_t rank = span_rank(frame);

	if (rank != quota->cut)
		return rank > quota->cut && !(parent & SPAN_LEFT_OUT);
	uint64_t price = bare_span_price(timeline, frame);

	if (unlikely(!timeline->thread_written || !timeline->sites[frame->site->id].written))
		price += needs_price(timeline, quota, span_needs(frame));
	frame->user = SPAN_AT_CUT;
	// A chain of nearly equal spans cannot be thinned, so it takes its first one's turn.
	return (quota_offer(quota, price) || parent & SPAN_AT_CUT) && !(parent & SPAN_LEFT_OUT) &&
	       quota_pay(quota, price, timeline->deposits[rank]);
}

static inline void begin_span(struct timeline *timeline, struct frame *frame)
{
	if (timeline->spans.cut && !keep_span(timeline, frame)) {
		frame->user = SPAN_LEFT_OUT;
		timeline->spans_left_out++;
		timeline->longest_left_out =
			max_u64(timeline->longest_left_out, frame->end - frame->start);
		return;
	}
	if (unlikely(!timeline->thread_written || !timeline->sites[frame->site->id].written))
		write_needs(timeline, span_needs(frame));
	timeline->painter->begin(&timeline->canvas, frame);
}

static inline void end_span(struct timeline *timeline, struct frame *frame)
{
	uint64_t price = 0;

	if (frame->user & SPAN_LEFT_OUT)
		return;
	if (likely(span_is_bare(frame)))
		timeline->painter->end(&timeline->canvas, frame, (struct args){ 0 });
	else
		price = end_with_values(timeline, frame);
	if (unlikely(frame->user & SPAN_AT_CUT)) {
		uint64_t deposit = timeline->deposits[timeline->spans.cut];

		timeline->spans.left += deposit - min_u64(deposit, price);
	}
}

static void turn_to(struct timeline *timeline, const struct thread *thread)
{
	canvas_turn_to(&timeline->canvas, thread);
	timeline->sites = &timeline->definitions[timeline->first_of[DEFINE_SITE] +
						 timeline->canvas.first_site];
	timeline->thread_written = false;
}

// Inlined, so that each pass has a loop of its own.
static inline __attribute__((always_inline)) void make_pass(struct timeline *timeline,
							    bool surveying)
{
	struct replay *replay = query_replay(timeline->query, REPLAY_BY_THREAD);

	timeline->surveying = surveying;
	for (;;) {
		const struct event *event = replay_next(replay);

		if (unlikely(timeline->stretch.kind == NOTE_STRETCH))
			end_stretch(timeline, event);
		if (unlikely(!event))
			break;
		if (unlikely(event->thread != timeline->canvas.thread))
			turn_to(timeline, event->thread);
		if (unlikely(event->kind == EVENT_MARK))
			take_mark(timeline, event);
		else if (surveying && event->kind == EVENT_EXIT)
			survey_span(timeline, &event->stack[event->depth - 1]);
		else if (event->kind == EVENT_EXIT)
			end_span(timeline, &event->stack[event->depth - 1]);
		else if (!surveying)
			begin_span(timeline, &event->stack[event->depth - 1]);
	}
}

static void share_out(struct timeline *timeline, uint64_t budget)
{
	uint64_t spans = quota_total(&timeline->spans), notes = quota_total(&timeline->notes);

	notes = min_u64(notes, max_u64(budget / NOTES_PART, budget - min_u64(budget, spans)));
	quota_settle(&timeline->notes, notes);
	quota_settle(&timeline->spans, budget - notes);
	timeline->canvas.partial = timeline->spans.cut || timeline->notes.cut;
}

static void warn_left_out(const struct timeline *timeline)
{
	struct run *run = timeline->query->run;
	g_autoptr(GString) what = g_string_new(NULL);

	if (timeline->keys_left_out)
		run_warn(run, "left out %s of spans that already had %d",
			 human_amount(timeline->keys_left_out, "value").text, SPAN_VALUES_MAX);
	if (timeline->spans_left_out)
		g_string_printf(what, "%s of %s, none longer than %s",
				human_count(timeline->spans_left_out).text,
				human_amount(timeline->span_count, "span").text,
				human_duration(timeline->longest_left_out, run->logical).text);
	if (timeline->notes_left_out)
		g_string_append_printf(what, "%s%s of the logs, counter values and other marks",
				       what->len ? ", and " : "",
				       human_count(timeline->notes_left_out).text);
	if (what->len)
		run_warn(run,
			 "to fit in %s, the timeline leaves out %s; zoom in with --from and --to, "
			 "--thread or --around ID, or raise --max-size",
			 human_size(export_max_size()).text, what->str);
}

static struct timeline *timeline_create(struct query *query, struct out *out,
					const struct painter *painter)
{
	struct timeline *timeline = g_new0(struct timeline, 1);
	size_t *first_of = timeline->first_of;

	timeline->query = query;
	timeline->painter = painter;
	timeline->scale = out_open_counter();
	timeline->scratch = g_string_new(NULL);
	canvas_init(&timeline->canvas, query->run, out);
	first_of[DEFINE_THREAD] = query->run->traces->len;
	first_of[DEFINE_SITE] = first_of[DEFINE_THREAD] + query->run->threads->len;
	first_of[DEFINE_COUNTER] = first_of[DEFINE_SITE] + timeline->canvas.site_count;

	size_t count = first_of[DEFINE_COUNTER] + timeline->canvas.site_count;

	timeline->definitions = g_new0(struct definition, count);
	quota_init(&timeline->spans, count);
	quota_init(&timeline->notes, count);
	return timeline;
}

static void timeline_destroy(struct timeline *timeline)
{
	quota_deinit(&timeline->spans);
	quota_deinit(&timeline->notes);
	canvas_deinit(&timeline->canvas);
	out_close(timeline->scale);
	g_string_free(timeline->scratch, true);
	g_free(timeline->definitions);
	g_free(timeline);
}

void timeline_write(struct query *query, struct out *out, const struct painter *painter,
		    size_t tail)
{
	struct timeline *timeline = timeline_create(query, out, painter);
	uint64_t limit = export_max_size();

	if (limit != SIZE_UNLIMITED) {
		make_pass(timeline, true);
		share_out(timeline, limit - min_u64(limit, out_size(out) + tail));
	}
	query->selection.lookahead = timeline->spans.cut;
	make_pass(timeline, false);
	query->selection.lookahead = false;
	if (!timeline->canvas.thread)
		query_found_nothing(query);
	warn_left_out(timeline);
	timeline_destroy(timeline);
}
