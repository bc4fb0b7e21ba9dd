#include "render/marks.h"

#include "common/config/settings.h"
#include "render/split.h"

static void put_value(struct out *out, struct value value, enum escape style)
{
	g_autoptr(GString) text = g_string_new(NULL);

	value_escape(text, value, style);
	out_text(out, string_text(text));
}

// Reads the fields of the mark of @event. Return: the word for its kind.
static const char *describe(struct fields *fields, const struct event *event)
{
	const struct mark_type *type = mark_type(&event->mark);

	fields_read(fields, type->fields, event);
	if (!type->word)
		fields->items[fields->count++] =
			(struct field){ "kind", value_uint(event->mark.kind) };
	return type->word ? type->word : "rec.mark";
}

static bool has_name(const struct mark *mark)
{
	return mark_site(mark) && (mark_type(mark)->is_named || !mark_type(mark)->word);
}

// The program's own marks say which span they belong to. The recorder's do not.
static bool shows_span(const struct mark *mark)
{
	return mark->kind >= MARK_MISUSE && mark_type(mark)->word;
}

static uint64_t span_id(const struct event *event)
{
	const struct frame *span =
		mark_is_about_span(event->mark.kind) ? event->mark.span : event_frame(event);

	return span ? span->id : 0;
}

static void put_fields(struct out *out, const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++) {
		out_char(out, ' ');
		out_string(out, fields->items[i].key);
		out_char(out, '=');
		put_value(out, fields->items[i].value, ESCAPE_WORD);
	}
}

void put_mark_fields(struct out *out, struct labels *labels, const struct event *event)
{
	g_auto(fields_t) fields = { 0 };

	out_string(out, describe(&fields, event));
	if (has_name(&event->mark)) {
		out_char(out, ' ');
		out_text(out, label_name(labels, event->mark.site->name));
	}
	put_fields(out, &fields);
	if (shows_span(&event->mark)) {
		out_string(out, " span=");
		out_uint(out, span_id(event));
	}
}

void json_mark_fields(struct json *json, struct labels *labels, const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);
	g_auto(fields_t) fields = { 0 };
	struct value value;
	bool cut = false;

	json_string(json, "event", describe(&fields, event));
	if (has_name(&event->mark))
		json_escaped(json, "name", label_name(labels, event->mark.site->name));
	for (size_t i = 0; i < fields.count; i++)
		json_value(json, fields.items[i].key, fields.items[i].value);
	if (shows_span(&event->mark))
		json_uint(json, "span", span_id(event));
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

static void put_sample(struct out *out, const struct event *event)
{
	struct sched_sample sample = sched_sample_get(event->mark.values);
	struct shares off = { sample.sleeping, sample.runnable, sample.unknown };
	g_autoptr(GString) text = g_string_new("off the processor ");

	split_append(text, event->thread->trace->run,
		     (struct times){ shares_off(off), .sched = off });
	out_string(out, text->str);
}

static void put_meaning(struct out *out, const struct event *event)
{
	g_auto(fields_t) fields = { 0 };
	const char *word = describe(&fields, event);
	const struct field *first = &fields.items[0];
	const struct mark *mark = &event->mark;

	switch (mark->kind) {
	case MARK_GAP:
		out_printf(out, "(gap: %s lost)", human_amount(mark->count, "event").text);
		break;
	case MARK_ATTR:
		out_safe(out, "%s = ", mark->site->name->text);
		put_value(out, first->value, ESCAPE_WORD);
		break;
	case MARK_ERROR:
	case MARK_MISUSE:
		out_string(out, mark->kind == MARK_ERROR ? "error: " : "misuse: ");
		put_value(out, first->value, ESCAPE_TERMINAL);
		break;
	case MARK_LOG:
		out_printf(out, "[%s] ", level_name(mark->site->level));
		put_value(out, fields.items[1].value, ESCAPE_TERMINAL);
		break;
	case MARK_COLOR:
		out_string(out, "color ");
		out_color(out, (uint32_t)mark_value(mark).uint);
		break;
	case MARK_RESUME:
		out_string(out, "runs on thread ");
		put_value(out, first->value, ESCAPE_TERMINAL);
		break;
	case MARK_SCHED:
		put_sample(out, event);
		break;
	case MARK_SUSPEND:
		out_string(out, "suspended");
		break;
	default:
		out_string(out, word);
		if (has_name(mark)) {
			out_char(out, ' ');
			out_escaped(out, mark->site->name->text, ESCAPE_WORD);
		}
		put_fields(out, &fields);
	}
}

void put_mark_phrase(struct out *out, const struct event *event)
{
	const struct mark *mark = &event->mark;

	out_style(out, mark_style(mark));
	put_meaning(out, event);
	if (mark_is_about_span(mark->kind) && mark->span != event_frame(event))
		out_safe(out, "  (of %s)",
			 mark->span ? mark->span->site->name->shown : "a span that had ended");
	out_style(out, STYLE_PLAIN);
}
