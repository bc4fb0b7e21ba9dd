#include "render/marks.h"

#include <inttypes.h>

#include "base/units.h"
#include "replay/values.h"

#define FIELDS_MAX 3

struct field {
	const char *key;
	struct value value;
};

struct description {
	const char *kind;
	struct field fields[FIELDS_MAX];
	size_t count;
	GString *made[FIELDS_MAX]; // the texts of those fields that are not in the trace as such
};

static const char *const kinds[] = {
	[MARK_STRAY] = "rec.stray",
	[MARK_GAP] = "rec.gap",
	[MARK_WAIT] = "rec.wait",
	[MARK_BLOCK] = "rec.block",
	[MARK_MISUSE] = "rec.misuse",
	[MARK_ATTR] = "span.attr",
	[MARK_ERROR] = "span.error",
	[MARK_COLOR] = "span.color",
	[MARK_REMOTE] = "span.remote",
	[MARK_GIVEN] = "span.traceparent",
	[MARK_LOG] = "log",
	[MARK_COUNTER] = "counter",
	[MARK_FRAME] = "frame",
	[MARK_ALLOC] = "mem.alloc",
	[MARK_FREE] = "mem.free",
	[MARK_LOCK_WAIT] = "lock.wait",
	[MARK_LOCK_ACQUIRE] = "lock.acquire",
	[MARK_LOCK_RELEASE] = "lock.release",
	[MARK_LINK_MADE] = "link.create",
	[MARK_LINK] = "link.begin",
	[MARK_UNLINK] = "link.end",
	[MARK_RESUME] = "task.resume",
	[MARK_SUSPEND] = "task.suspend",
};

const struct site *mark_site(const struct mark *mark)
{
	// A mark without a site carries the one that stands for an unknown span.
	return mark->site && mark->site->id != SITE_UNKNOWN ? mark->site : NULL;
}

// The sites of other marks only tell where they are in the source.
static bool has_name(const struct mark *mark)
{
	enum mark_kind kind = mark->kind;

	return mark_site(mark) && (!mark_is_about_span(kind) || kind == MARK_ATTR) &&
	       kind != MARK_ALLOC && kind != MARK_FREE;
}

static void add(struct description *line, const char *key, struct value value)
{
	line->fields[line->count++] = (struct field){ key, value };
}

// Returns the field's text, to be filled.
static GString *add_text(struct description *line, const char *key)
{
	line->made[line->count] = g_string_new(NULL);
	add(line, key, value_string(text_of("")));
	return line->made[line->count - 1];
}

static void add_address(struct description *line, struct cursor *values)
{
	g_string_printf(add_text(line, "address"), "0x%" PRIx64, value_next_uint(values));
}

static void add_trace(struct description *line, const char *key, struct cursor *values)
{
	trace_id_append(add_text(line, "trace_id"), values);

	uint64_t span = value_next_uint(values);

	if (span)
		g_string_printf(add_text(line, key), "%016" PRIx64, span);
}

// As the label of a thread: with the pid if that of @task has it.
static void append_host(GString *to, const struct thread *task, uint64_t number)
{
	if (task->trace->run->traces->len > 1)
		g_string_append_printf(to, "%" PRIu64 ":", task->trace->info.pid);
	g_string_append_printf(to, "%" PRIu64, number);
}

static void add_values(struct description *line, const struct event *event)
{
	const struct mark *mark = &event->mark;
	struct cursor values = cursor_of(mark->values);

	switch (mark->kind) {
	case MARK_GAP:
		add(line, "lost", value_uint(mark->count));
		if (value_next_uint(&values))
			add(line, "marks_lost", mark_value(mark));
		break;
	case MARK_WAIT:
		add(line, "wait_ns", mark_value(mark));
		break;
	case MARK_MISUSE:
	case MARK_ERROR:
		add(line, "message", mark_value(mark));
		break;
	case MARK_ATTR:
	case MARK_COUNTER:
		add(line, "value", mark_value(mark));
		break;
	case MARK_COLOR:
		g_string_printf(add_text(line, "color"), "#%06" PRIx64,
				value_next_uint(&values) & 0xffffff);
		break;
	case MARK_REMOTE:
	case MARK_GIVEN:
		add_trace(line, mark->kind == MARK_REMOTE ? "parent_id" : "span_id", &values);
		break;
	case MARK_LOG:
		add(line, "level", value_string(text_of(level_name(mark->site->level))));
		log_append(add_text(line, "message"), mark->site->name->text, mark->values);
		break;
	case MARK_ALLOC:
		add_address(line, &values);
		add(line, "bytes", value_uint(value_next_uint(&values)));
		break;
	case MARK_FREE:
	case MARK_LOCK_WAIT:
	case MARK_LOCK_ACQUIRE:
	case MARK_LOCK_RELEASE:
		add_address(line, &values);
		break;
	case MARK_LINK_MADE:
	case MARK_LINK:
	case MARK_UNLINK:
		g_string_printf(add_text(line, "link"), "%" PRIx64, value_next_uint(&values));
		break;
	case MARK_RESUME:
		append_host(add_text(line, "on"), event->thread, value_next_uint(&values));
		break;
	default:
		break;
	}
}

static void description_init(struct description *line, const struct event *event)
{
	const struct mark *mark = &event->mark;
	const struct frame *span = mark_is_about_span(mark->kind) ? mark->span : event_frame(event);

	*line = (struct description){ mark->kind < ARRAY_SIZE(kinds) ? kinds[mark->kind] : NULL };
	if (!line->kind) {
		line->kind = "rec.mark";
		add(line, "kind", value_uint(mark->kind));
		return;
	}
	add_values(line, event);
	if (mark->kind >= MARK_MISUSE)
		add(line, "span", value_uint(span ? span->id : 0));
	for (size_t i = 0; i < line->count; i++)
		if (line->made[i])
			line->fields[i].value.text = string_text(line->made[i]);
}

static void description_deinit(struct description *line)
{
	for (size_t i = 0; i < line->count; i++)
		if (line->made[i])
			g_string_free(line->made[i], true);
}

static void put_fields(struct out *out, const struct description *line, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		out_char(out, ' ');
		out_string(out, line->fields[i].key);
		out_char(out, '=');
		put_value(out, line->fields[i].value, ESCAPE_WORD);
	}
}

void put_mark_fields(struct out *out, struct labels *labels, const struct event *event)
{
	struct description line;

	description_init(&line, event);
	out_string(out, line.kind);
	if (has_name(&event->mark)) {
		out_char(out, ' ');
		out_text(out, label_name(labels, event->mark.site->name));
	}
	put_fields(out, &line, line.count);
	description_deinit(&line);
}

void json_mark_fields(struct json *json, struct labels *labels, const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);
	struct description line;
	struct value value;
	bool cut = false;

	description_init(&line, event);
	json_string(json, "event", line.kind);
	if (has_name(&event->mark))
		json_escaped(json, "name", label_name(labels, event->mark.site->name));
	for (size_t i = 0; i < line.count; i++)
		json_value(json, line.fields[i].key, line.fields[i].value);
	description_deinit(&line);
	while (value_next(&values, &value))
		cut |= value.type == VALUE_STRING_CUT;
	if (cut)
		json_bool(json, "cut", true);
	if (event->mark.kind != MARK_LOG)
		return;
	json_open(json, "values", '[');
	for (values = cursor_of(event->mark.values); value_next(&values, &value);)
		json_value(json, NULL, value);
	json_close(json, ']');
}

static enum style mark_style(const struct mark *mark)
{
	const uint32_t warn_level = 4;

	if (mark->kind == MARK_ERROR || (mark->kind == MARK_LOG && mark->site->level > warn_level))
		return STYLE_RED;
	if (mark->kind <= MARK_MISUSE ||
	    (mark->kind == MARK_LOG && mark->site->level == warn_level))
		return STYLE_YELLOW;
	return STYLE_DIM;
}

static void put_meaning(struct out *out, const struct mark *mark, const struct description *line)
{
	const struct field *first = &line->fields[0];

	switch (mark->kind) {
	case MARK_GAP:
		out_printf(out, "(gap: %s lost)", human_amount(mark->count, "event").text);
		break;
	case MARK_ATTR:
		out_escaped(out, mark->site->name->text, ESCAPE_TERMINAL);
		out_string(out, " = ");
		put_value(out, first->value, ESCAPE_WORD);
		break;
	case MARK_ERROR:
	case MARK_MISUSE:
		out_string(out, mark->kind == MARK_ERROR ? "error: " : "misuse: ");
		put_value(out, first->value, ESCAPE_TERMINAL);
		break;
	case MARK_LOG:
		out_printf(out, "[%s] ", level_name(mark->site->level));
		put_value(out, line->fields[1].value, ESCAPE_TERMINAL);
		break;
	case MARK_COLOR:
		out_string(out, "color ");
		out_color(out, (uint32_t)mark_value(mark).uint);
		break;
	case MARK_RESUME:
		out_string(out, "runs on thread ");
		put_value(out, first->value, ESCAPE_TERMINAL);
		break;
	case MARK_SUSPEND:
		out_string(out, "suspended");
		break;
	default:
		out_string(out, line->kind);
		if (has_name(mark)) {
			out_char(out, ' ');
			out_escaped(out, mark->site->name->text, ESCAPE_WORD);
		}
		// The last field names the span, which the place of the line shows.
		put_fields(out, line, line->count - (line->count && mark->kind >= MARK_MISUSE));
	}
}

void put_mark_phrase(struct out *out, const struct event *event)
{
	const struct mark *mark = &event->mark;
	struct description line;

	description_init(&line, event);
	out_style(out, mark_style(mark));
	put_meaning(out, mark, &line);
	if (mark_is_about_span(mark->kind) && mark->span != event_frame(event)) {
		out_string(out, "  (of ");
		out_escaped(out,
			    mark->span ? mark->span->site->name->text : "a span that had ended",
			    ESCAPE_TERMINAL);
		out_char(out, ')');
	}
	out_style(out, STYLE_PLAIN);
	description_deinit(&line);
}
