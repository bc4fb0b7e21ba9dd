#include "export/collect/spans.h"

#include "common/config/settings.h"
#include "render/labels.h"
#include "render/split.h"

// Bytes that a span, and each thing in it, takes besides its texts.
#define SPAN_OVERHEAD 256
#define PART_OVERHEAD 32
#define NS_PER_TICK 1000

static void log_deinit(void *log)
{
	g_free((char *)((struct span_log *)log)->text.data);
}

void span_destroy(void *data)
{
	struct span *span = data;

	g_clear_pointer(&span->attributes, g_array_unref);
	g_clear_pointer(&span->logs, g_array_unref);
	if (span->error)
		g_string_free(span->error, true);
	context_release(span->context);
	g_free(span);
}

const char *span_name(const struct span *span)
{
	return *span->site->name->text ? span->site->name->text : "(unnamed)";
}

uint64_t span_real_time(const struct span *span, uint64_t time)
{
	const struct trace *trace = span->thread->trace;

	// The process's own start is the base, so the time is the same whichever traces are read.
	return trace->info.start_real_ns +
	       (trace->run->logical ? time * NS_PER_TICK : time - trace->start);
}

void attributes_offer(GArray *list, const char *key, struct value value)
{
	struct field attribute = { key, value };

	if ((!value_is_string(value) || value.text.size) && !values_find(list, key))
		g_array_append_val(list, attribute);
}

void attributes_offer_text(GArray *list, const char *key, const char *text)
{
	attributes_offer(list, key, value_string(text_of(text)));
}

void span_list_attributes(const struct span *span, GArray *list)
{
	const struct site *site = span->site;

	g_array_set_size(list, 0);
	if (span->attributes)
		g_array_append_vals(list, span->attributes->data, span->attributes->len);
	attributes_offer_text(list, "code.function.name",
			      site->kind == SITE_FUNCTION ? site->name->text : site->function);
	attributes_offer_text(list, "code.file.path", site->file);
	if (site->line)
		attributes_offer(list, "code.line.number", value_uint(site->line));
	if (!span->thread->is_task) {
		attributes_offer(list, "thread.id", value_uint(span->thread->tid));
		attributes_offer_text(list, "thread.name", span->thread->name);
	}
	if (span->times.suspended && !span->thread->trace->run->logical)
		attributes_offer(list, "librec.suspended_ns", value_uint(span->times.suspended));
	for (enum split_part part = 0; span->thread->trace->run->sched &&
				       shares_are_any(span->times.sched) && part < SPLIT_PARTS;
	     part++) {
		g_autofree char *key = g_strconcat("librec.", split_key(part), NULL);

		attributes_offer(list, g_intern_string(key),
				 value_uint(split_value(span->times, part)));
	}
	if (span->flags || span->stands_in)
		attributes_offer_text(
			list, "librec.inferred",
			span->stands_in ? "stand-in"
					: g_intern_string(frame_flags_join(span->flags, " ").text));
}

void spans_init(struct spans *spans)
{
	*spans = (struct spans){ .open = g_hash_table_new_full(NULL, NULL, span_destroy, NULL) };
	spans->links = links_create();
	makers_init(&spans->makers);
}

void spans_deinit(struct spans *spans)
{
	g_queue_clear_full(&spans->ended, span_destroy);
	g_hash_table_unref(spans->open);
	links_destroy(spans->links);
	makers_deinit(&spans->makers);
}

static struct span *span_of(const struct frame *frame)
{
	return frame ? GSIZE_TO_POINTER(frame->user) : NULL;
}

static struct span_context *context_of(const struct frame *frame)
{
	return frame ? span_of(frame)->context : NULL;
}

static struct span *span_create(const struct event *event, const struct frame *frame,
				struct span_context *context)
{
	struct span *span = g_new(struct span, 1);

	*span = (struct span){
		.site = frame->site,
		.thread = event->thread,
		.context = context,
		.start = event->time,
		.end = event->time,
	};
	return span;
}

static size_t span_size(const struct span *span)
{
	size_t size =
		SPAN_OVERHEAD + 2 * strlen(span->site->name->text) + text_of(span->site->file).size;

	EACH_ELEMENT (const struct field, field, span->attributes)
		size += PART_OVERHEAD + strlen(field->key) +
			(value_is_string(field->value) ? PART_OVERHEAD + field->value.text.size
						       : 0);
	EACH_ELEMENT (const struct span_log, log, span->logs)
		size += PART_OVERHEAD + log->text.size;
	return size + (span->error ? PART_OVERHEAD + span->error->len : 0);
}

static void queue_span(struct spans *spans, struct span *span)
{
	span->size = span_size(span);
	span->seen = spans->now;
	spans->ended_size += span->size;
	g_queue_push_tail(&spans->ended, span);
}

static void take_enter(struct spans *spans, const struct event *event)
{
	const struct taken_link *link = links_above(spans->links, event);
	struct frame *frame = event_frame(event);
	struct span_context *context =
		context_create(event->thread, frame, context_of(event_parent(event)),
			       link ? link_key(event->thread, link->id) : 0);
	struct span *span = span_create(event, frame, context);

	frame->user = GPOINTER_TO_SIZE(span);
	g_hash_table_add(spans->open, span);
}

static void take_exit(struct spans *spans, const struct event *event)
{
	const struct frame *frame = event_frame(event);
	struct span *span = span_of(frame);

	g_hash_table_steal(spans->open, span);
	span->end = frame->end;
	span->flags = frame_shown_flags(frame);
	span->times = frame->times;
	if (span->end - span->start < spans->min)
		span_destroy(span);
	else
		queue_span(spans, span);
}

static void take_attribute(const struct spans *spans, struct span *span, const struct mark *mark)
{
	const char *symbol = mark->site->symbol;
	g_autofree char *key = g_utf8_make_valid(*symbol ? symbol : "(unnamed)", -1);
	struct field field = { g_intern_string(key), mark_value(mark) };
	g_autoptr(GString) text = NULL;

	// Collectors have no unsigned integers, and no mark for a string that was cut.
	if (field.value.type == VALUE_STRING_CUT ||
	    (field.value.type == VALUE_UINT && field.value.uint > INT64_MAX)) {
		value_append(text = g_string_new(NULL), field.value);
		field.value = value_string(string_text(text));
	}
	if (!span->attributes)
		span->attributes = values_create();
	span->attributes_dropped += !values_set(span->attributes, field, spans->attributes_max);
}

static void take_log(const struct spans *spans, struct span *span, const struct event *event)
{
	const struct mark *mark = &event->mark;

	if (!span->logs) {
		span->logs = g_array_new(false, false, sizeof(struct span_log));
		g_array_set_clear_func(span->logs, log_deinit);
	}
	if (span->logs->len >= spans->logs_max) {
		span->logs_dropped++;
		return;
	}
	GString *text = g_string_new(NULL);

	if (mark->kind == MARK_LOG)
		log_append(text, mark->site->symbol, mark->values);
	else
		g_string_printf(text, "librec: %" G_GUINT64_FORMAT " events lost", mark->count);
	if (!text->len)
		g_string_assign(text, "(empty)");

	struct span_log log = { event->time,
				mark->kind == MARK_LOG ? level_name(mark->site->level) : "warn",
				.text.size = text->len };

	log.text.data = g_string_free(text, false);
	g_array_append_val(span->logs, log);
}

static void take_traceparent(struct spans *spans, struct span *span, const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);
	struct trace_id trace;

	trace.high = value_next_uint(&values);
	trace.low = value_next_uint(&values);

	uint64_t id = value_next_uint(&values);

	if (event->mark.kind == MARK_REMOTE) {
		context_join(span->context, trace, id);
		span->context->is_random = value_next_uint(&values) & TRACE_FLAG_RANDOM;
		return;
	}
	struct span_context *child = context_give(span->context, &spans->makers, trace, id);

	if (child) {
		span = span_create(event, event->mark.span, child);
		span->stands_in = true;
		queue_span(spans, span);
	}
}

static void take_span_mark(struct spans *spans, struct span *span, const struct event *event)
{
	const struct mark *mark = &event->mark;

	if (mark->kind == MARK_ATTR) {
		take_attribute(spans, span, mark);
	} else if (mark->kind == MARK_ERROR) {
		span->error = span->error ? g_string_truncate(span->error, 0) : g_string_new(NULL);
		value_append(span->error, mark_value(mark));
	} else if (mark->kind == MARK_REMOTE || mark->kind == MARK_GIVEN) {
		take_traceparent(spans, span, event);
	}
}

void spans_take(struct spans *spans, const struct event *event)
{
	enum mark_kind kind = event->mark.kind;

	links_take(spans->links, event);
	if (event->kind == EVENT_ENTER)
		take_enter(spans, event);
	else if (event->kind == EVENT_EXIT)
		take_exit(spans, event);
	else if (event->mark.span)
		take_span_mark(spans, span_of(event->mark.span), event);
	else if (kind == MARK_LINK_MADE)
		makers_add(&spans->makers, link_key(event->thread, mark_number(&event->mark)),
			   context_of(event_frame(event)));
	else if (event->depth && (kind == MARK_LOG || kind == MARK_GAP))
		take_log(spans, span_of(event_frame(event)), event);
	else
		spans->loose_logs += kind == MARK_LOG;
}

struct span *spans_pop(struct spans *spans)
{
	struct span *span = g_queue_pop_head(&spans->ended);

	spans->ended_size -= span->size;
	context_settle(span->context, &spans->makers);
	return span;
}
