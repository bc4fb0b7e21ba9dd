#include "replay/marks.h"

#include <inttypes.h>

#include "common/config/settings.h"

// clang-format off
#define ADDRESS { "address", FORM_ADDRESS }
#define MODE    { "mode", FORM_LOCK_MODE }
#define LOCK    { { "lock", FORM_NAME }, ADDRESS, MODE }
#define LINK    { { "link", FORM_HEX } }
#define LOSS    { { "lost", FORM_COUNT }, { "marks_lost", FORM_NONZERO } }
#define TITLE   { "title", FORM_NAME }
#define VALUE   { "value", FORM_VALUE }
#define LEVEL   { "level", FORM_LEVEL }
#define MESSAGE { "message", FORM_MESSAGE }

// The first line of a row is for `dump` and `tree --calls`, and the second for timelines.
static const struct mark_type mark_types[] = {
	[MARK_STRAY] = { "rec.stray", true, .marker =
		{ "recorder", "stray exit", RANK_WARNING, { { "span", FORM_NAME } } } },
	[MARK_GAP] = { "rec.gap", true, LOSS,
		{ "loss", "events lost", RANK_LOSS, LOSS } },
	[MARK_WAIT] = { "rec.wait", true, { { "wait_ns", FORM_VALUE } },
		{ "recorder", "recorder wait", RANK_WARNING, { { "wait_ns", FORM_NUMBER } } } },
	[MARK_BLOCK] = { "rec.block", true, .marker =
		{ "block", NULL, RANK_DETAIL, { TITLE } } },
	[MARK_MISUSE] = { "rec.misuse", true, { { "message", FORM_VALUE } },
		{ "recorder", "misuse", RANK_WARNING, { { "problem", FORM_VALUE } } } },
	[MARK_ATTR] = { "span.attr", true, { VALUE }, .span_key = "" }, // its name is the key
	[MARK_ERROR] = { "span.error", false, { { "message", FORM_VALUE } }, .span_key = "error" },
	[MARK_COLOR] = { "span.color", false, { { "color", FORM_COLOR } }, .span_key = "rec.color" },
	[MARK_REMOTE] = { "span.remote", false,
		{ { "trace_id", FORM_TRACE_ID }, { "parent_id", FORM_SPAN_ID } },
		{ "flow", "traceparent taken", RANK_USUAL, .kind = MARKER_FLOW_IN }, "trace_id" },
	[MARK_GIVEN] = { "span.traceparent", false,
		{ { "trace_id", FORM_TRACE_ID }, { "span_id", FORM_SPAN_ID } },
		{ "flow", "traceparent given", RANK_USUAL, .kind = MARKER_FLOW_OUT }, "trace_id" },
	[MARK_LOG] = { "log", true, { LEVEL, MESSAGE },
		{ "log", NULL, RANK_USUAL, { MESSAGE, LEVEL, { "source", FORM_SOURCE } } } },
	[MARK_COUNTER] = { "counter", true, { VALUE },
		{ "counter", NULL, RANK_USUAL, { TITLE, VALUE }, MARKER_COUNTER } },
	[MARK_FRAME] = { "frame", true, .marker =
		{ "frame", NULL, RANK_USUAL, { TITLE } } },
	[MARK_ALLOC] = { "mem.alloc", false, { ADDRESS, { "bytes", FORM_NUMBER } },
		{ "memory", "alloc", RANK_DETAIL, { ADDRESS, { "size", FORM_NUMBER } } } },
	[MARK_FREE] = { "mem.free", false, { ADDRESS },
		{ "memory", "free", RANK_DETAIL, { ADDRESS } } },
	[MARK_LOCK_WAIT] = { "lock.wait", true, { ADDRESS, MODE },
		{ "lock", "lock wait", RANK_DETAIL, LOCK } },
	[MARK_LOCK_ACQUIRE] = { "lock.acquire", true, { ADDRESS, MODE },
		{ "lock", "lock acquire", RANK_DETAIL, LOCK } },
	[MARK_LOCK_RELEASE] = { "lock.release", true, { ADDRESS, MODE },
		{ "lock", "lock release", RANK_DETAIL, LOCK } },
	[MARK_LOCK_GIVE_UP] = { "lock.give_up", true, { ADDRESS, MODE },
		{ "lock", "lock give up", RANK_DETAIL, LOCK } },
	[MARK_LINK_MADE] = { "link.create", true, LINK,
		{ "flow", "link made", RANK_USUAL, .kind = MARKER_FLOW_OUT } },
	[MARK_LINK] = { "link.begin", true, LINK,
		{ "flow", "link", RANK_USUAL, .kind = MARKER_FLOW_IN } },
	[MARK_UNLINK] = { "link.end", true, LINK },
	[MARK_RESUME] = { "task.resume", true, { { "on", FORM_THREAD } },
		{ "task", "resume", RANK_USUAL, { { "thread", FORM_NUMBER } } } },
	[MARK_SUSPEND] = { "task.suspend", true, .marker =
		{ "task", "suspended", RANK_USUAL, .kind = MARKER_STRETCH } },
	[MARK_SCHED] = { "sched.sample", false,
		{ { "cpu_ns", FORM_NUMBER }, { "sleeping_ns", FORM_NONZERO },
		  { "runnable_ns", FORM_NONZERO }, { "unknown_ns", FORM_NONZERO },
		  { "switches", FORM_NONZERO }, { "page_faults", FORM_NONZERO },
		  { "major_faults", FORM_NONZERO } } },
	[MARK_SWITCH] = { "sched.switch", false,
		{ { "from_ns", FORM_TIME }, { "off_ns", FORM_NUMBER }, { "preempted", FORM_VALUE } },
		{ "sched", "blocked", RANK_DETAIL, .kind = MARKER_STRETCH } },
};
// clang-format on

const struct mark_type *mark_type(const struct mark *mark)
{
	return &mark_types[mark->kind < ARRAY_SIZE(mark_types) ? mark->kind : 0];
}

struct time_off switch_read(const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);
	uint64_t from = trace_time(event->thread->trace, value_next_uint(&values));
	uint64_t length = value_next_uint(&values);
	struct value preempted = value_next_or_empty(&values);

	return (struct time_off){ from, from + min_u64(length, event->time - from),
				  preempted.type == VALUE_BOOL && preempted.uint };
}

bool mark_has_marker(const struct mark *mark)
{
	struct cursor values = cursor_of(mark->values);

	if (mark->kind != MARK_REMOTE)
		return mark_type(mark)->marker.category;
	// A span that begins a trace has taken no traceparent, and names no parent.
	value_next_uint(&values);
	value_next_uint(&values);
	return value_next_uint(&values);
}

enum marker_rank marker_rank(enum mark_kind kind, uint32_t level)
{
	static const enum marker_rank by_level[] = { RANK_DETAIL, RANK_DETAIL, RANK_USUAL,
						     RANK_WARNING, RANK_ERROR };

	return kind == MARK_LOG ? by_level[level - 1]
				: mark_type(&(struct mark){ kind })->marker.rank;
}

void fields_deinit(struct fields *fields)
{
	for (size_t i = 0; i < FIELDS_MAX; i++)
		if (fields->texts[i])
			g_string_free(fields->texts[i], true);
}

// Writes a field of a form that is text. Return: false if the field is left out.
static bool write_text(GString *to, enum field_form form, const struct event *event,
		       struct cursor *values)
{
	const struct site *site = event->mark.site;
	uint64_t number = form < FORM_COUNT ? value_next_uint(values) : 0;

	if (form == FORM_ADDRESS || form == FORM_HEX)
		g_string_printf(to, "%s%" PRIx64, form == FORM_ADDRESS ? "0x" : "", number);
	else if (form == FORM_COLOR)
		g_string_printf(to, "#%06" PRIx64, number & 0xffffff);
	else if (form == FORM_TRACE_ID)
		g_string_printf(to, "%016" PRIx64 "%016" PRIx64, number, value_next_uint(values));
	else if (form == FORM_SPAN_ID && number)
		g_string_printf(to, "%016" PRIx64, number);
	else if (form == FORM_LOCK_MODE && number)
		g_string_assign(to, number == LOCK_SHARED ? "shared" : "exclusive");
	else if (form == FORM_THREAD)
		g_string_assign(to, thread_label(event->thread->trace, number).text);
	else if (form == FORM_SOURCE && site->file)
		g_string_printf(to, site->line ? "%s:%u" : "%s", site->file, site->line);
	else if (form == FORM_MESSAGE)
		log_append(g_string_truncate(to, 0), site->name->text, event->mark.values);
	else
		return false;
	return true;
}

// Sets the value of the next of @fields. Return: false if the field is left out.
static bool read_value(struct fields *fields, enum field_form form, const struct event *event,
		       struct cursor *values)
{
	struct value *value = &fields->items[fields->count].value;
	GString **text = &fields->texts[fields->count];
	const struct mark *mark = &event->mark;

	if (form == FORM_VALUE) {
		*value = value_next_or_empty(values);
	} else if (form == FORM_NUMBER || form == FORM_NONZERO || form == FORM_COUNT) {
		*value = value_uint(form == FORM_COUNT ? mark->count : value_next_uint(values));
		return form != FORM_NONZERO || value->uint;
	} else if (form == FORM_TIME) {
		*value = value_uint(trace_time(event->thread->trace, value_next_uint(values)));
	} else if (form == FORM_NAME || form == FORM_LEVEL) {
		*value = value_string(text_of(form == FORM_NAME ? mark->site->name->text
								: level_name(mark->site->level)));
	} else {
		*text = *text ? *text : g_string_new(NULL);
		if (!write_text(*text, form, event, values))
			return false;
		*value = value_string(string_text(*text));
	}
	return true;
}

void fields_read(struct fields *fields, const struct field_type types[FIELDS_MAX],
		 const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);

	fields->count = 0;
	for (size_t i = 0; i < FIELDS_MAX && types[i].key; i++)
		if (read_value(fields, types[i].form, event, &values))
			fields->items[fields->count++].key = types[i].key;
}

const struct field *mark_span_value(struct fields *fields, const struct event *event)
{
	const struct mark_type *type = mark_type(&event->mark);

	if (!type->span_key)
		return NULL;
	fields_read(fields, type->fields, event);
	fields->items[0].key = *type->span_key ? type->span_key : event->mark.site->name->text;
	return &fields->items[0];
}
