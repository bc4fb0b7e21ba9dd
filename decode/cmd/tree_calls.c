#include "cmd/tree_calls.h"

#include <inttypes.h>

#include "base/units.h"
#include "common/base/now.h"
#include "coverage/line_trace.h"
#include "model/logical_tree.h"
#include "model/source_text.h"
#include "query/span_id.h"
#include "render/marks.h"
#include "render/message.h"
#include "render/results.h"
#include "render/split.h"
#include "replay/visit.h"

#define TIME_WIDTH 10
#define SPACES_AT_ONCE 64
// Most calls are short, so the same durations keep coming. None of these is wider than the column.
#define SHORT_TIMES 2048

struct listing {
	const struct query *query;
	struct out *out;
	struct labels *labels;
	const struct thread *thread; // of the last line
	struct json json;
	int start_width; // of the column START, or 0
	// With --lines:
	struct line_trace *tracer;
	GHashTable *texts;
	char short_times[SHORT_TIMES][TIME_WIDTH]; // as printed
};

// This and the next two return the end of what they put at @at.
static char *format_time(char *at, uint64_t time, bool logical)
{
	struct human human = human_time(time, logical);
	size_t padding = TIME_WIDTH - min_u64(human.size, TIME_WIDTH);

	memset(at, ' ', TIME_WIDTH);
	return mempcpy(at + padding, human.text, human.size);
}

static ALWAYS_INLINE char *put_time(const struct listing *listing, char *at, uint64_t time)
{
	if (likely(time < SHORT_TIMES))
		return mempcpy(at, listing->short_times[time], TIME_WIDTH);
	return format_time(at, time, listing->query->run->logical);
}

static ALWAYS_INLINE char *put_indent(char *at, uint32_t depth)
{
	char *end = at + 2 * min_u64(depth, INDENT_LEVELS_MAX);

	do
		memset(at, ' ', SPACES_AT_ONCE);
	while ((at += SPACES_AT_ONCE) < end);
	if (likely(depth <= INDENT_LEVELS_MAX))
		return end;
	*end++ = '[';
	return mempcpy(digits_put(end, depth), "] ", 2);
}

// Exact, and one word, so that a flag can take it.
static struct human start_text(uint64_t time, bool logical)
{
	return logical ? human_printf("%" PRIu64, time)
		       : human_printf("%" PRIu64 ".%09" PRIu64 "s",
				      (uint64_t)(time / NS_PER_SECOND),
				      (uint64_t)(time % NS_PER_SECOND));
}

static void put_start(const struct listing *listing, uint64_t time)
{
	out_printf(listing->out, "%*s", listing->start_width,
		   start_text(time, listing->query->run->logical).text);
}

// Goes on with a line that has no duration.
static void put_margin(struct out *out, uint32_t depth)
{
	out_spaces(out, TIME_WIDTH);
	out->at = put_indent(out_room(out, LINE_ROOM), depth);
}

static void begin_thread(struct listing *listing, const struct thread *thread)
{
	if (listing->thread)
		out_char(listing->out, '\n');
	listing->thread = thread;
	put_thread_title(listing->out, thread);
	out_styled(listing->out, STYLE_DIM, "\n%*s%*s  NAME", listing->start_width,
		   listing->start_width ? "START" : "", TIME_WIDTH,
		   listing->query->run->logical ? "TICKS" : "TIME");
	out_char(listing->out, '\n');
}

// Leaves the line open.
static ALWAYS_INLINE void put_call(struct listing *listing, const struct frame *frame,
				   uint32_t depth)
{
	const struct query *query = listing->query;
	struct out *out = listing->out;
	struct text name = label_frame(listing->labels, frame);

	if (unlikely(listing->start_width))
		put_start(listing, frame->start);

	char *start = out_room(out, LINE_ROOM);
	char *at = put_indent(put_time(listing, start, frame_duration(frame)), depth);

	if (unlikely(out->columns)) {
		out->at = at;
		put_name(out, frame->site->name, (size_t)(at - start + listing->start_width));
	} else {
		out->at = label_put(out, at, name);
	}
	if (unlikely(frame_shown_flags(frame)))
		put_frame_note(out, frame_shown_flags(frame));
	if (unlikely(query->source || query->callers))
		put_origin(out, listing->labels, frame->site, query->source, query->callers);
}

static void put_mark(struct listing *listing, const struct event *event, uint32_t depth)
{
	if (listing->start_width)
		put_start(listing, event->time);
	put_margin(listing->out, depth);
	put_mark_phrase(listing->out, event);
}

static bool is_listed(const struct event *event)
{
	return event->kind == EVENT_ENTER ||
	       (event->kind == EVENT_MARK && event->mark.kind != MARK_BLOCK &&
		!mark_is_routine(&event->mark));
}

static void put_line(void *data, const struct traced_line *step)
{
	struct listing *listing = data;
	const struct code_line *line = code_line(step->code, step->line);
	struct out *out = listing->out;

	if (!step->is_new || !listing->thread)
		return;
	out_spaces(out, (size_t)listing->start_width);
	put_margin(out, step->depth + 1);
	out_safe_styled(out, STYLE_CYAN, "%s:%u", file_name(line->file), line->line);
	out_spaces(out, 2);
	out_escaped_text(out,
			 source_text(listing->texts, listing->query, listing->thread->trace,
				     line->file, line->line),
			 ESCAPE_TERMINAL);
	if (!step->is_sure)
		out_styled(out, STYLE_YELLOW, "  (perhaps)");
	out_char(out, '\n');
}

static void json_line(void *data, const struct traced_line *step)
{
	const struct code_line *line = code_line(step->code, step->line);
	struct json *json = &((struct listing *)data)->json;

	if (!step->is_new)
		return;
	json_open(json, NULL, '{');
	json_string(json, "file", line->file);
	json_uint(json, "line", line->line);
	json_uint(json, "depth", step->depth + 1);
	if (!step->is_sure)
		json_bool(json, "perhaps", true);
	json_close(json, '}');
}

static ALWAYS_INLINE void list_call(void *data, struct frame *frame,
				    G_GNUC_UNUSED struct frame *parent)
{
	struct listing *listing = data;

	put_call(listing, frame, frame->depth);
	out_char(listing->out, '\n');
}

// Prints all that comes before a call's own line: a thread's heading, source lines and marks.
static ALWAYS_INLINE void list_event(void *data, const struct event *event)
{
	struct listing *listing = data;

	if (unlikely(listing->tracer))
		line_trace_take(listing->tracer, event);
	if (!is_listed(event))
		return;
	if (unlikely(event->thread != listing->thread))
		begin_thread(listing, event->thread);
	if (event->kind == EVENT_MARK) {
		put_mark(listing, event, event->depth + 1);
		out_char(listing->out, '\n');
	}
}

static void list_text(struct listing *listing, struct replay *replay)
{
	static const struct visitor visitor = { list_call, NULL, list_event, .lookahead = true };

	replay_visit(replay, &visitor, listing);
}

// Leaves the object open.
static void json_call(struct listing *listing, const struct event *event, uint32_t depth)
{
	const struct frame *frame = &event->stack[event->depth - 1];
	struct json *json = &listing->json;

	listing->thread = event->thread;
	json_open(json, NULL, '{');
	json_escaped(json, "name", label_name(listing->labels, frame->site->name));
	json_escaped(json, "thread", label_thread(listing->labels, event->thread));
	json_uint(json, "id", frame->id);
	json_uint(json, "depth", depth);
	json_time(json, "start", frame->start, true);
	json_time(json, "total", frame_duration(frame), true);
	json_origin(json, listing->labels, frame->site, listing->query->source,
		    listing->query->callers);
	json_frame_flags(json, frame_shown_flags(frame));
}

// Marks come after a call's object is written, so they have a list of their own.
static void json_marks(struct listing *listing, struct query *query)
{
	struct json *json = &listing->json;

	if (!(query->walker.anomalies.marks_seen & ~mark_bit(MARK_BLOCK)))
		return;
	query->selection.lookahead = false;

	struct replay *replay =
		query_replay(query, query->by_link ? REPLAY_BY_LINK : REPLAY_BY_THREAD);

	json_open(json, "marks", '[');
	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind != EVENT_MARK || !is_listed(event) || event->outside)
			continue;
		json_open(json, NULL, '{');
		json_mark_fields(json, listing->labels, event);
		json_time(json, "t", event->time, true);
		json_escaped(json, "thread", label_thread(listing->labels, event->thread));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void list_json(struct listing *listing, struct replay *replay)
{
	for (const struct event *event; (event = replay_next(replay));) {
		if (unlikely(listing->tracer))
			line_trace_take(listing->tracer, event);
		if (event->kind != EVENT_ENTER)
			continue;
		json_call(listing, event, event->depth);
		json_close(&listing->json, '}');
	}
}

static void put_handover(struct listing *listing, const struct logical_node *line)
{
	const struct frame *frame = line->frame;

	out_styled(listing->out, STYLE_CYAN, "  (handed over as %s",
		   span_id_text(line->thread, frame->id).text);
	if (!listing->query->run->logical)
		out_styled(
			listing->out, STYLE_CYAN, ", began %s later",
			human_time(frame->start - min_u64(frame->start, line->parent->time), false)
				.text);
	out_styled(listing->out, STYLE_CYAN, ")");
}

static void put_logical_node(struct listing *listing, const struct logical_node *line)
{
	const struct event event = logical_node_event(line);
	const struct frame *frame = line->frame;
	struct out *out = listing->out;

	if (!line->is_call) {
		put_mark(listing, &event, line->depth);
		return;
	}
	put_call(listing, frame, line->depth);
	if (line->handed)
		put_handover(listing, line);
	if (frame->times.suspended)
		out_styled(out, STYLE_CYAN, "  (%s running, %s suspended)",
			   human_time(times_running(frame->times), false).text,
			   human_time(frame->times.suspended, false).text);
}

static void json_logical_node(struct listing *listing, const struct logical_node *line)
{
	const struct event event = logical_node_event(line);
	const struct frame *frame = line->frame;
	struct json *json = &listing->json;

	json_call(listing, &event, line->depth);
	json_time(json, "running", times_running(frame->times), true);
	json_time(json, "suspended", frame->times.suspended, true);
	json_split(json, listing->query->run, frame->times);
	if (line->handed)
		json_bool(json, "handed", true);
	json_close(json, '}');
}

static void list_logical_tree(struct listing *listing, struct query *query, bool as_json)
{
	struct logical_tree *tree = OR_FAIL(logical_tree_create, query);

	EACH_POINTER (const struct thread, thread, query->run->threads) {
		for (const struct logical_node *line = &tree->roots[thread->index];
		     (line = logical_node_next(line));) {
			if (as_json && line->is_call)
				json_logical_node(listing, line);
			if (as_json || (!line->is_call && line->mark.kind == MARK_LINK_MADE))
				continue;
			if (thread != listing->thread)
				begin_thread(listing, thread);
			put_logical_node(listing, line);
			out_char(listing->out, '\n');
		}
	}
}

void calls_print(struct query *query, struct out *out, struct calls_options options)
{
	bool as_json = options.as_json, with_lines = options.with_lines;
	g_autoptr(labels_t) labels =
		labels_create(query->run, as_json ? ESCAPE_JSON : ESCAPE_TERMINAL);
	struct listing listing = { query, out, labels, NULL, { out, query->run->logical } };
	struct codes *codes = codes_create(query->pool, query->run->options.debug_dirs);

	if (options.with_starts)
		listing.start_width = (int)max_u64(
			start_text(query->run->end, query->run->logical).size, strlen("START"));
	listing.texts = source_texts_create(query);
	for (uint64_t time = 0; time < SHORT_TIMES; time++)
		format_time(listing.short_times[time], time, query->run->logical);
	if (with_lines && query->by_link)
		fail("--lines and --logical exclude each other");
	if (with_lines && !run_has(query->run, SITE_BLOCK))
		fail("--lines: the trace holds no lines; build with `rectrace cc --lines` and -g");
	if (with_lines)
		listing.tracer =
			line_trace_create(query, codes, as_json ? json_line : put_line, &listing);
	if (as_json) {
		json_open(&listing.json, NULL, '{');
		json_open(&listing.json, "calls", '[');
	}
	query->selection.lookahead = !query->by_link;
	query->selection.every_event = with_lines;
	if (query->by_link)
		list_logical_tree(&listing, query, as_json);
	else
		(as_json ? list_json : list_text)(&listing, query_replay(query, REPLAY_BY_THREAD));
	if (as_json) {
		json_close(&listing.json, ']');
		json_marks(&listing, query);
		json_extent(&listing.json, query);
		json_close(&listing.json, '}');
	}
	if (!listing.thread)
		query_found_nothing(query);
}

bool calls_fit(const struct run *run, const char *span, bool by_link, uint64_t most)
{
	g_autoptr(GPtrArray) spans = g_ptr_array_new();
	struct query *query = query_create(run);
	uint64_t lines = 0;

	g_ptr_array_add(spans, (void *)span);

	bool found = query_select(query, &(struct query_options){ .spans = spans }, NULL);
	struct replay *replay =
		found ? query_replay(query, by_link ? REPLAY_BY_LINK : REPLAY_BY_THREAD) : NULL;

	for (const struct event *event; found && lines <= most && (event = replay_next(replay));)
		lines += is_listed(event) && (!event->outside || event->mark.kind == MARK_GAP);
	query_destroy(query);
	return found && lines <= most;
}
