#include "export/markers.h"

#include <inttypes.h>
#include <math.h>

#include "render/labels.h"
#include "replay/values.h"

static void add_arg(struct marker *marker, const char *key, struct value value)
{
	marker->args[marker->arg_count++] = (struct arg){ key, value };
}

static void name_marker(struct marker *marker, const char *category, const char *name,
			enum marker_rank rank)
{
	marker->category = category;
	marker->name = text_of(name);
	marker->rank = rank;
}

static void describe_log(struct marker *marker, const struct mark *mark, GString *scratch)
{
	static const enum marker_rank ranks[] = { MARKER_RANK_DETAIL, MARKER_RANK_DETAIL,
						  MARKER_RANK_USUAL, MARKER_RANK_WARNING,
						  MARKER_RANK_ERROR };
	const struct site *site = mark->site;

	name_marker(marker, "log", "", ranks[CLAMP(site->level, 1, ARRAY_SIZE(ranks)) - 1]);
	log_append(scratch, site->name->text, mark->values);

	size_t size = scratch->len;

	add_arg(marker, "level", value_string(text_of(level_name(site->level))));
	if (site->file) {
		g_string_append_printf(scratch, "%s:%u", site->file, site->line);
		add_arg(marker, "source", value_string(text_of(scratch->str + size)));
	}
	marker->name = (struct text){ scratch->str, size };
}

// No viewer can plot a value that is not finite, so that stays an instant.
static void describe_counter(struct marker *marker, const struct mark *mark)
{
	struct value value = mark_value(mark);
	long double number;

	name_marker(marker, "counter", mark->site->name->text, MARKER_RANK_USUAL);
	if (value.type == VALUE_BOOL)
		value.type = VALUE_UINT;
	add_arg(marker, "value", value);
	if (value_number(value, &number) && isfinite(number)) {
		marker->kind = MARKER_COUNTER;
		marker->site = mark->site;
	}
}

static void describe_address(struct marker *marker, const char *category, const char *verb,
			     const struct mark *mark, GString *scratch)
{
	struct cursor values = cursor_of(mark->values);

	name_marker(marker, category, verb, MARKER_RANK_DETAIL);
	if (mark->kind != MARK_ALLOC && mark->kind != MARK_FREE)
		add_arg(marker, "lock", value_string(text_of(mark->site->name->text)));
	g_string_printf(scratch, "0x%" PRIx64, value_next_uint(&values));
	add_arg(marker, "address", value_string(string_text(scratch)));
	if (mark->kind == MARK_ALLOC)
		add_arg(marker, "size", value_uint(value_next_uint(&values)));
}

// With the logical clock each thread has its own time, so an arrow would mean nothing.
static void describe_flow(struct marker *marker, const struct event *event, const char *name,
			  enum marker_kind kind, uint64_t flow)
{
	name_marker(marker, "flow", name, MARKER_RANK_USUAL);
	marker->kind = event->thread->trace->run->logical ? MARKER_INSTANT : kind;
	marker->flow = flow;
}

// The third value: the span that a traceparent names.
static uint64_t named_span(struct cursor values)
{
	value_next_uint(&values);
	value_next_uint(&values);
	return value_next_uint(&values);
}

static void describe_gap(struct marker *marker, const struct mark *mark, uint64_t marks_lost)
{
	name_marker(marker, "loss", "events lost", MARKER_RANK_LOSS);
	add_arg(marker, "lost", value_uint(mark->count));
	if (marks_lost)
		add_arg(marker, "marks_lost", value_uint(marks_lost));
}

bool marker_of_mark(struct marker *marker, const struct event *event, GString *scratch)
{
	const struct mark *mark = &event->mark;
	struct cursor values = cursor_of(mark->values), rest = values;
	uint64_t first = value_next_uint(&rest), link = first ^ event->thread->trace->info.id;

	*marker = (struct marker){ .time = event->time, .end = event->time };
	g_string_truncate(scratch, 0);
	switch (mark->kind) {
	case MARK_GAP:
		describe_gap(marker, mark, first);
		break;
	case MARK_STRAY:
		name_marker(marker, "recorder", "stray exit", MARKER_RANK_WARNING);
		add_arg(marker, "span", value_string(text_of(mark->site->name->text)));
		break;
	case MARK_WAIT:
		name_marker(marker, "recorder", "recorder wait", MARKER_RANK_WARNING);
		add_arg(marker, "wait_ns", value_uint(first));
		break;
	case MARK_MISUSE:
		name_marker(marker, "recorder", "misuse", MARKER_RANK_WARNING);
		add_arg(marker, "problem", mark_value(mark));
		break;
	case MARK_LOG:
		describe_log(marker, mark, scratch);
		break;
	case MARK_COUNTER:
		describe_counter(marker, mark);
		break;
	case MARK_FRAME:
		name_marker(marker, "frame", mark->site->name->text, MARKER_RANK_USUAL);
		break;
	case MARK_BLOCK:
		name_marker(marker, "block", mark->site->name->text, MARKER_RANK_DETAIL);
		break;
	case MARK_ALLOC:
		describe_address(marker, "memory", "alloc", mark, scratch);
		break;
	case MARK_FREE:
		describe_address(marker, "memory", "free", mark, scratch);
		break;
	case MARK_LOCK_WAIT:
		describe_address(marker, "lock", "lock wait", mark, scratch);
		break;
	case MARK_LOCK_ACQUIRE:
		describe_address(marker, "lock", "lock acquire", mark, scratch);
		break;
	case MARK_LOCK_RELEASE:
		describe_address(marker, "lock", "lock release", mark, scratch);
		break;
	case MARK_LINK_MADE:
		describe_flow(marker, event, "link made", MARKER_FLOW_OUT, link);
		break;
	case MARK_LINK:
		describe_flow(marker, event, "link", MARKER_FLOW_IN, link);
		break;
	case MARK_GIVEN:
		describe_flow(marker, event, "traceparent given", MARKER_FLOW_OUT,
			      named_span(values));
		break;
	case MARK_REMOTE:
		describe_flow(marker, event, "traceparent taken", MARKER_FLOW_IN,
			      named_span(values));
		return marker->flow;
	case MARK_RESUME:
		name_marker(marker, "task", "resume", MARKER_RANK_USUAL);
		add_arg(marker, "thread", value_uint(first));
		break;
	case MARK_SUSPEND:
		name_marker(marker, "task", "suspended", MARKER_RANK_USUAL);
		marker->kind = MARKER_STRETCH;
		break;
	default:
		return false;
	}
	return true;
}

static void arg_clear(void *item)
{
	const struct arg *arg = item;

	if (arg->value.type >= VALUE_STRING)
		g_free((void *)arg->value.text.data);
}

GArray *span_values_create(void)
{
	GArray *values = g_array_new(false, false, sizeof(struct arg));

	g_array_set_clear_func(values, arg_clear);
	return values;
}

static bool set_value(GArray *values, const char *key, struct value value, size_t limit)
{
	unsigned at = 0;

	while (at < values->len && strcmp(g_array_index(values, struct arg, at).key, key) != 0)
		at++;
	if (at >= limit)
		return false;
	if (at == values->len)
		g_array_set_size(values, at + 1);
	else
		arg_clear(&g_array_index(values, struct arg, at));
	if (value.type >= VALUE_STRING)
		value.text.data = g_memdup2(value.text.data, value.text.size);
	g_array_index(values, struct arg, at) = (struct arg){ key, value };
	return true;
}

bool span_values_add(GArray *values, const struct mark *mark)
{
	g_autoptr(GString) text = NULL;
	struct value value;
	const char *key = span_value(mark, &value, &text);

	if (mark->kind == MARK_COLOR) {
		text = g_string_new(NULL);
		g_string_printf(text, "#%06" PRIx64, value.uint & 0xffffff);
		key = "rec.color";
		value = value_string(string_text(text));
	}
	return !key ||
	       set_value(values, key, value, mark->kind == MARK_ATTR ? SPAN_VALUES_MAX : SIZE_MAX);
}

void span_values_finish(GArray *values, const struct frame *frame, bool logical)
{
	if (frame->times.suspended)
		set_value(values, logical ? "rec.suspended_ticks" : "rec.suspended_ns",
			  value_uint(frame->times.suspended), SIZE_MAX);
	if (!frame->flags)
		return;
	g_autoptr(GString) words = g_string_new(NULL);

	for (unsigned bit = 0; bit < FRAME_FLAG_COUNT; bit++)
		if (frame->flags >> bit & 1)
			g_string_append_printf(words, "%s%s", words->len ? " " : "",
					       frame_flag_words[bit]);
	set_value(values, "rec.flags", value_string(string_text(words)), SIZE_MAX);
}
