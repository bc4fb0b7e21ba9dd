#include "analyze/calls.h"

#include "cli/labels.h"
#include "cli/units.h"

#define TIME_WIDTH 10

struct listing {
	const struct query *query;
	struct out *out;
	struct labels *labels;
	const struct thread *thread; // of the last line
};

static void put_time(struct listing *listing, uint64_t time)
{
	struct human human = human_time(time, listing->query->run->logical);
	size_t padding = TIME_WIDTH - min_u64(human.size, TIME_WIDTH);
	char *at = out_room(listing->out, TIME_WIDTH + sizeof(human.text));

	// Copies of a fixed size need no call.
	memset(at, ' ', TIME_WIDTH);
	memcpy(at + padding, human.text, sizeof(human.text));
	listing->out->at = at + padding + human.size;
}

static void put_indent(struct out *out, uint32_t depth)
{
	out_spaces(out, 2 * min_u64(depth, INDENT_LEVELS_MAX));
	if (unlikely(depth > INDENT_LEVELS_MAX)) {
		out_char(out, '[');
		out_uint(out, depth);
		out_string(out, "] ");
	}
}

static void begin_thread(struct listing *listing, const struct thread *thread)
{
	if (listing->thread)
		out_char(listing->out, '\n');
	listing->thread = thread;
	put_thread_title(listing->out, thread);
	out_styled(listing->out, STYLE_DIM, "\n%*s  NAME", TIME_WIDTH,
		   listing->query->run->logical ? "TICKS" : "TIME");
	out_char(listing->out, '\n');
}

static void put_call(struct listing *listing, const struct frame *frame)
{
	const struct query *query = listing->query;
	struct out *out = listing->out;

	put_time(listing, frame->end - frame->start);
	put_indent(out, frame->depth);
	out_text(out, label_name(listing->labels, frame->site->name));
	if (unlikely(frame->flags))
		put_frame_note(out, frame->flags);
	if (unlikely(query->source || query->callers))
		put_origin(out, listing->labels, frame->site, query->source, query->callers);
	out_char(out, '\n');
}

static void put_gap(struct listing *listing, const struct event *event)
{
	out_spaces(listing->out, TIME_WIDTH);
	put_indent(listing->out, event->depth + 1);
	out_styled(listing->out, STYLE_YELLOW, "(gap: %s lost)",
		   human_amount(event->mark.count, "event").text);
	out_char(listing->out, '\n');
}

static void list_text(struct listing *listing, struct replay *replay)
{
	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_EXIT ||
		    (event->kind == EVENT_MARK && event->mark.kind != MARK_GAP))
			continue;
		if (unlikely(event->thread != listing->thread))
			begin_thread(listing, event->thread);
		if (event->kind == EVENT_ENTER)
			put_call(listing, event_frame(event));
		else
			put_gap(listing, event);
	}
}

static void list_json(struct listing *listing, struct replay *replay)
{
	struct json json = { listing->out, listing->query->run->logical };

	json_open(&json, NULL, '{');
	json_open(&json, "calls", '[');
	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind != EVENT_ENTER)
			continue;
		const struct frame *frame = event_frame(event);

		listing->thread = event->thread;
		json_open(&json, NULL, '{');
		json_escaped(&json, "name", label_name(listing->labels, frame->site->name));
		json_escaped(&json, "thread", label_thread(listing->labels, event->thread));
		json_uint(&json, "id", frame->id);
		json_uint(&json, "depth", frame->depth);
		json_time(&json, "start", frame->start, true);
		json_time(&json, "total", frame->end - frame->start, true);
		json_origin(&json, listing->labels, frame->site, listing->query->source,
			    listing->query->callers);
		json_frame_flags(&json, frame->flags);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

void calls_print(struct query *query, struct out *out, bool as_json)
{
	g_autoptr(labels_t) labels =
		labels_create(query->run, as_json ? ESCAPE_JSON : ESCAPE_TERMINAL);
	struct listing listing = { query, out, labels };

	query->selection.lookahead = true;
	(as_json ? list_json : list_text)(&listing, query_replay(query, REPLAY_BY_THREAD));
	if (!listing.thread)
		query_found_nothing(query);
}
