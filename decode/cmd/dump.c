// rectrace dump: a line for each event.
#include "cli/follow.h"
#include "render/marks.h"
#include "render/message.h"
#include "replay/visit.h"

// The first stretch that --last looks at, and how fast it grows.
#define TAIL_FIRST 4096
#define TAIL_GROWTH 16

static bool as_json, follow;
static uint64_t last;

static const struct flag dump_flags[] = {
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print a JSON object a line" },
	{ "last", "N", FLAG_COUNT, &last, "Only the final N recorded events" },
	{ "follow", NULL, FLAG_SWITCH, &follow,
	  "Go on printing the events of a running program, until it ends", 'f' },
	{ 0 },
};

struct dump {
	const struct query *query;
	struct out *out;
	struct labels *labels;
	struct json json;
	struct text thread; // the label of the current one
	bool has_origins;   // with --source or --callers
	uint64_t lines;
	struct digits_series seq, id, parent, time;
	uint64_t from; // as asked for, before --last moves the window
};

// The flags that say how the enter or the exit of @frame was inferred.
static inline uint32_t end_flags(const struct frame *frame, bool enters)
{
	return frame_shown_flags(frame) &
	       (enters ? FRAME_NO_ENTER | FRAME_ESTIMATED : ~(uint32_t)FRAME_NO_ENTER);
}

// --last leaves out the enters and exits that only mark the edges of the trace or the window.
static inline bool is_left_out(const struct frame *frame, bool enters)
{
	return end_flags(frame, enters) & (FRAME_EARLIER | FRAME_OPEN | FRAME_LATER) && last;
}

static bool is_printed(const struct event *event)
{
	return event->kind == EVENT_MARK ||
	       !is_left_out(event_frame(event), event->kind == EVENT_ENTER);
}

static uint64_t duration(const struct dump *dump, const struct frame *frame)
{
	return frame->end - max_u64(frame->begun, dump->from);
}

#define PUT(at, literal) (char *)mempcpy(at, literal, sizeof(literal) - 1)

// Puts "SEQ span.enter NAME id=N". Return: its end, with room left for the rest of the line.
static ALWAYS_INLINE char *begin_span(struct dump *dump, const struct frame *frame, bool enters)
{
	struct text name = label_frame(dump->labels, frame);
	char *at = digits_put_next(&dump->seq, out_room(dump->out, LINE_ROOM), ++dump->lines);

	at = enters ? PUT(at, " span.enter ") : PUT(at, " span.exit ");
	at = label_put(dump->out, at, name);
	return digits_put_next(&dump->id, PUT(at, " id="), frame->id);
}

static void put_field(struct dump *dump, const char *key, struct text label)
{
	if (!label.size)
		return;
	out_char(dump->out, ' ');
	out_string(dump->out, key);
	out_char(dump->out, '=');
	out_text(dump->out, label);
}

// @site may be NULL.
static void end_text_line(struct dump *dump, const struct site *site, uint32_t flags)
{
	if (dump->has_origins && site) {
		if (dump->query->source)
			put_field(dump, "source", label_source(dump->labels, site->name));
		if (dump->query->callers)
			put_field(dump, "caller", label_caller(dump->labels, site));
	}
	if (flags)
		out_printf(dump->out, " %s", frame_flags_join(flags, " ").text);
	out_char(dump->out, '\n');
}

// Ends the line of an enter or an exit, which goes on at @at.
static ALWAYS_INLINE void end_span(struct dump *dump, char *at, const struct frame *frame,
				   bool enters)
{
	at = label_put(dump->out, PUT(at, " thread="), dump->thread);
	if (likely(!end_flags(frame, enters) && !(enters && dump->has_origins))) {
		dump->out->at = PUT(at, "\n");
		return;
	}
	dump->out->at = at;
	end_text_line(dump, enters ? frame->site : NULL, end_flags(frame, enters));
}

static ALWAYS_INLINE void put_text_enter(void *data, struct frame *frame, struct frame *parent)
{
	struct dump *dump = data;

	if (is_left_out(frame, true))
		return;

	char *at = PUT(begin_span(dump, frame, true), " parent=");

	at = parent->flags & FRAME_UNKNOWN ? PUT(at, "unknown")
					   : digits_put_next(&dump->parent, at, parent->id);
	end_span(dump, digits_put_next(&dump->time, PUT(at, " t="), frame->start), frame, true);
}

static ALWAYS_INLINE void put_text_exit(void *data, struct frame *frame,
					G_GNUC_UNUSED struct frame *parent)
{
	struct dump *dump = data;

	if (is_left_out(frame, false))
		return;

	char *at = PUT(begin_span(dump, frame, false), " dt=");

	end_span(dump, digits_put(at, duration(dump, frame)), frame, false);
}

static ALWAYS_INLINE void put_text_event(void *data, const struct event *event)
{
	struct dump *dump = data;
	struct out *out = dump->out;

	dump->thread = label_thread(dump->labels, event->thread);
	if (event->kind != EVENT_MARK)
		return;
	out_uint(out, ++dump->lines);
	out_char(out, ' ');
	put_mark_fields(out, dump->labels, event);
	out_string(out, " t=");
	out_uint(out, event->time);
	out_string(out, " thread=");
	out_text(out, dump->thread);
	end_text_line(dump, mark_site(&event->mark), 0);
}

static void put_json_span(struct dump *dump, const struct event *event)
{
	const struct frame *frame = &event->stack[event->depth - 1], *parent = event_parent(event);
	struct json *json = &dump->json;
	bool enter = event->kind == EVENT_ENTER;

	json_escaped(json, "event", text_of(enter ? "\"span.enter\"" : "\"span.exit\""));
	json_escaped(json, "name", label_frame(dump->labels, frame));
	json_uint(json, "id", frame->id);
	if (enter)
		json_optional(json, "parent", parent ? parent->id : 0,
			      !parent || !(parent->flags & FRAME_UNKNOWN));
	else
		json_time(json, "dt", duration(dump, frame), true);
}

static void put_json_line(struct dump *dump, const struct event *event)
{
	const struct frame *frame = event->kind == EVENT_MARK ? NULL : event_frame(event);
	const struct site *site = frame ? frame->site : mark_site(&event->mark);
	struct json *json = &dump->json;

	json_open(json, NULL, '{');
	json_uint(json, "seq", ++dump->lines);
	if (frame)
		put_json_span(dump, event);
	else
		json_mark_fields(json, dump->labels, event);
	json_time(json, "t", event->time, true);
	json_escaped(json, "thread", label_thread(dump->labels, event->thread));
	if (dump->has_origins && site && event->kind != EVENT_EXIT)
		json_origin(json, dump->labels, site, dump->query->source, dump->query->callers);
	json_frame_flags(json, frame ? end_flags(frame, event->kind == EVENT_ENTER) : 0);
	json_close(json, '}');
}

static uint64_t count_events(struct query *query)
{
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);
	uint64_t count = 0;

	for (const struct event *event; (event = replay_next(replay));)
		count += is_printed(event);
	return count;
}

// Return: the time of the last selected event, or 0 if --last cannot move the window. It cannot
// with several logical threads, which share no time, or with --min, which measures within the
// window.
static uint64_t tail_end(const struct query *query)
{
	const struct run *run = query->run;
	uint64_t end = 0, threads = 0;

	EACH_POINTER (const struct thread, thread, run->threads) {
		if (query_has_thread(query, thread)) {
			end = max_u64(end, thread->last);
			threads++;
		}
	}
	if (query->selection.min || (run->logical && threads > 1))
		return 0;
	return query->selection.to ? min_u64(end, query->selection.to) : end;
}

// Starts the window late, but with the last N events in it. Return: how many events precede those.
static uint64_t seek_tail(struct query *query)
{
	uint64_t from = query->selection.from, end = max_u64(tail_end(query), from);

	for (uint64_t reach = TAIL_FIRST;; reach *= TAIL_GROWTH) {
		bool whole = reach >= (end - from) / TAIL_GROWTH;

		query->selection.from = whole ? from : end - reach;
		uint64_t count = count_events(query);

		if (whole || count >= last)
			return count - min_u64(count, last);
	}
}

static void put_lines(struct dump *dump, struct replay *replay)
{
	static const struct visitor text = { put_text_enter, put_text_exit, put_text_event };
	g_autoptr(labels_t) labels =
		labels_create(dump->query->run, as_json ? ESCAPE_JSON : ESCAPE_WORD);

	dump->labels = labels;
	if (!as_json)
		replay_visit(replay, &text, dump);
	for (const struct event *event; as_json && (event = replay_next(replay));)
		if (is_printed(event))
			put_json_line(dump, event);
	dump->labels = NULL;
}

static enum status dump_run(char **paths)
{
	g_autoptr(query_t) query = follow ? follow_open(paths) : query_open(paths);
	g_autoptr(out_t) out = out_open(NULL);
	struct dump dump = { query, out, NULL, { out, query->run->logical } };

	if (follow && query->selection.min)
		fail("--follow prints a call before its length is known, so it takes no --min");
	dump.has_origins = query->source || query->callers;
	dump.from = query->selection.from;
	uint64_t skip = last ? seek_tail(query) : 0;
	struct replay *replay = query_replay(query, REPLAY_BY_TIME);

	for (const struct event *event; skip && (event = replay_next(replay));)
		skip -= is_printed(event);
	do {
		put_lines(&dump, replay);
		out_flush(out);
	} while (follow_wait(query));
	if (!dump.lines)
		query_found_nothing(query);
	return STATUS_DONE;
}

COMMAND(dump, .operands = "[TRACE...]", .summary = "Print every event, one a line",
	.details =
		"Lines read `SEQ span.enter NAME id=N parent=P t=T thread=N` and `SEQ span.exit "
		"NAME id=N dt=D thread=N`, in order of time. Times are nanoseconds, or ticks with "
		"the logical clock. A last word, such as `open` or `unwound`, marks an event that "
		"was inferred, not recorded.",
	.flags = FLAG_TABLES(dump_flags, QUERY_FLAGS, caller_flags),
	.examples = EXAMPLES({ "dump --last 20", "See what happened just before a crash." },
			     { "dump --json --thread 2 --from 1s --to 1.1s",
			       "Hand one thread's events in a window to a script." }),
	.run = dump_run);
