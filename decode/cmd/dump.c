// rectrace dump: a line for each event.
#include "cli/follow.h"
#include "render/marks.h"
#include "render/message.h"
#include "replay/fast_loop.h"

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
	uint64_t lines;
	struct digits_series seq, id, parent, time;
	uint64_t from; // as asked for, before --last moves the window
};

// The flags that say how this end of the span was inferred.
static uint32_t event_flags(const struct event *event)
{
	if (event->kind == EVENT_MARK)
		return 0;
	return event_frame(event)->flags &
	       (event->kind == EVENT_ENTER ? FRAME_NO_ENTER : ~(uint32_t)FRAME_NO_ENTER);
}

static const struct site *event_site(const struct event *event)
{
	if (event->kind != EVENT_MARK)
		return event_frame(event)->site;
	return mark_site(&event->mark);
}

static uint64_t duration(const struct dump *dump, const struct frame *frame)
{
	return frame->end - max_u64(frame->begun, dump->from);
}

static void put_text_mark(struct dump *dump, const struct event *event)
{
	struct out *out = dump->out;

	out_uint(out, dump->lines);
	out_char(out, ' ');
	put_mark_fields(out, dump->labels, event);
	out_string(out, " t=");
	out_uint(out, event->time);
	out_string(out, " thread=");
	out_text(out, dump->thread);
}

#define PUT(at, literal) (char *)mempcpy(at, literal, sizeof(literal) - 1)

// Puts "SEQ span.enter NAME id=N". Return: its end, with room left for the rest of the line.
static ALWAYS_INLINE char *begin_span(struct dump *dump, const struct frame *frame, bool enters)
{
	struct text name = label_frame(dump->labels, frame);
	char *at = digits_put_next(&dump->seq, out_room(dump->out, LINE_ROOM), dump->lines);

	at = enters ? PUT(at, " span.enter ") : PUT(at, " span.exit ");
	at = label_put(dump->out, at, name);
	return digits_put_next(&dump->id, PUT(at, " id="), frame->id);
}

static ALWAYS_INLINE void put_text_enter(struct dump *dump, const struct frame *frame,
					 const struct frame *parent, uint64_t time)
{
	char *at = PUT(begin_span(dump, frame, true), " parent=");

	at = parent->flags & FRAME_UNKNOWN ? PUT(at, "unknown")
					   : digits_put_next(&dump->parent, at, parent->id);
	at = digits_put_next(&dump->time, PUT(at, " t="), time);
	dump->out->at = label_put(dump->out, PUT(at, " thread="), dump->thread);
}

static ALWAYS_INLINE void put_text_exit(struct dump *dump, const struct frame *frame)
{
	char *at = digits_put(PUT(begin_span(dump, frame, false), " dt="), duration(dump, frame));

	dump->out->at = label_put(dump->out, PUT(at, " thread="), dump->thread);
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

static void put_places(struct dump *dump, const struct event *event)
{
	const struct site *site = event_site(event);

	if (!site || event->kind == EVENT_EXIT)
		return;
	if (as_json) {
		json_origin(&dump->json, dump->labels, site, dump->query->source,
			    dump->query->callers);
		return;
	}
	if (dump->query->source)
		put_field(dump, "source", label_source(dump->labels, site->name));
	if (dump->query->callers)
		put_field(dump, "caller", label_caller(dump->labels, site));
}

static void put_text_line(struct dump *dump, const struct event *event)
{
	struct out *out = dump->out;
	const struct frame *frame = event_frame(event), *parent = event_parent(event);
	static const struct frame none;
	uint32_t flags = event_flags(event);

	dump->thread = label_thread(dump->labels, event->thread);
	if (event->kind == EVENT_ENTER)
		put_text_enter(dump, frame, parent ? parent : &none, event->time);
	else if (event->kind == EVENT_EXIT)
		put_text_exit(dump, frame);
	else
		put_text_mark(dump, event);
	if (unlikely(dump->query->source || dump->query->callers))
		put_places(dump, event);
	if (unlikely(flags))
		put_frame_flags(out, flags);
	out_char(out, '\n');
}

static ALWAYS_INLINE void put_enter_line(void *data, struct frame *frame, struct frame *parent)
{
	struct dump *dump = data;

	dump->lines++;
	put_text_enter(dump, frame, parent, frame->start);
	out_char(dump->out, '\n');
}

static ALWAYS_INLINE void put_exit_line(void *data, struct frame *frame,
					G_GNUC_UNUSED struct frame *parent)
{
	struct dump *dump = data;

	dump->lines++;
	put_text_exit(dump, frame);
	out_char(dump->out, '\n');
}

// Goes on with the thread of the last line, for as long as lines need nothing added.
static void put_plain_lines(struct dump *dump, struct replay *replay)
{
	struct scan *scan = replay_scan(replay);

	if (scan && !dump->query->source && !dump->query->callers)
		fast_loop(scan, SIZE_MAX, put_enter_line, put_exit_line, dump);
}

static void put_json_span(struct dump *dump, const struct event *event)
{
	const struct frame *frame = event_frame(event), *parent = event_parent(event);
	struct json *json = &dump->json;
	bool enter = event->kind == EVENT_ENTER;

	json_escaped(json, "event", text_of(enter ? "\"span.enter\"" : "\"span.exit\""));
	json_escaped(json, "name", label_name(dump->labels, frame->site->name));
	json_uint(json, "id", frame->id);
	if (enter)
		json_optional(json, "parent", parent ? parent->id : 0,
			      !parent || !(parent->flags & FRAME_UNKNOWN));
	else
		json_time(json, "dt", duration(dump, frame), true);
}

static void put_json_line(struct dump *dump, const struct event *event)
{
	struct json *json = &dump->json;

	json_open(json, NULL, '{');
	json_uint(json, "seq", dump->lines);
	if (event->kind == EVENT_MARK)
		json_mark_fields(json, dump->labels, event);
	else
		put_json_span(dump, event);
	json_time(json, "t", event->time, true);
	json_escaped(json, "thread", label_thread(dump->labels, event->thread));
	put_places(dump, event);
	json_frame_flags(json, event_flags(event));
	json_close(json, '}');
}

// --last leaves out the enters and exits that only mark the edges of the trace or the window.
static bool is_edge(const struct event *event)
{
	return event_flags(event) & (FRAME_EARLIER | FRAME_OPEN | FRAME_LATER);
}

static uint64_t count_events(struct query *query)
{
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);
	uint64_t count = 0;

	for (const struct event *event; (event = replay_next(replay));)
		count += !is_edge(event);
	return count;
}

// The time of the last selected event, or 0 if a later --from would change more than which events
// come first: logical threads follow one another, and --min looks at what the window leaves.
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

// Moves the window's start as late as leaves the final events in it. Returns how many come before.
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

static void put_lines(struct dump *dump, struct replay *replay, uint64_t skip)
{
	g_autoptr(labels_t) labels =
		labels_create(dump->query->run, as_json ? ESCAPE_JSON : ESCAPE_WORD);

	dump->labels = labels;
	for (const struct event *event; (event = replay_next(replay));) {
		if (last && is_edge(event))
			continue;
		if (skip) {
			skip--;
			continue;
		}
		dump->lines++;
		if (as_json) {
			put_json_line(dump, event);
			continue;
		}
		put_text_line(dump, event);
		put_plain_lines(dump, replay);
	}
	dump->labels = NULL;
}

static enum status dump_run(char **paths)
{
	g_autoptr(query_t) query = follow ? follow_open(paths) : query_open(paths);
	g_autoptr(out_t) out = out_open(NULL);
	struct dump dump = { query, out, NULL, { out, query->run->logical } };

	if (follow && query->selection.min)
		fail("--follow prints a call before its length is known, so it takes no --min");
	dump.from = query->selection.from;
	uint64_t skip = last ? seek_tail(query) : 0;
	struct replay *replay = query_replay(query, REPLAY_BY_TIME);

	do {
		put_lines(&dump, replay, skip);
		out_flush(out);
		skip = 0;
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
