// Zipkin's version 2 JSON: an array of spans.
#include "export/collect/collector.h"
#include "replay/values.h"

#define NS_PER_US 1000

static void put_hex(GString *to, uint64_t number)
{
	for (int shift = 60; shift >= 0; shift -= 4)
		g_string_append_c(to, "0123456789abcdef"[number >> shift & 15]);
}

static void put_number(GString *to, const char *key, uint64_t number)
{
	value_append(g_string_append(to, key), value_uint(number));
}

static void put_text(GString *to, const char *key, struct text text)
{
	escape_append(g_string_append(to, key), text, ESCAPE_JSON);
}

static void put_context(GString *to, const struct span_context *context)
{
	put_hex(g_string_append(to, "\"traceId\":\""), context->trace.high);
	put_hex(to, context->trace.low);
	put_hex(g_string_append(to, "\",\"id\":\""), context->id);
	if (context->parent_id)
		put_hex(g_string_append(to, "\",\"parentId\":\""), context->parent_id);
	g_string_append_c(to, '"');
	if (context->parent_is_remote)
		g_string_append(to, ",\"kind\":\"SERVER\"");
	else if (context->given)
		g_string_append(to, ",\"kind\":\"CLIENT\"");
}

// A span covers every microsecond that it touches. So none is empty, and none outlasts its parent.
static void put_times(GString *to, const struct span *span)
{
	uint64_t first = span_real_time(span, span->start) / NS_PER_US;
	uint64_t last = span_real_time(span, span->end) / NS_PER_US;

	put_number(to, ",\"timestamp\":", first);
	put_number(to, ",\"duration\":", last - first + 1);
}

// Zipkin wants no annotation twice, so a repeat within a microsecond says which one it is.
static void put_logs(GString *to, const struct span *span, GString *scratch)
{
	const struct span_log *logs = (const struct span_log *)(void *)span->logs->data;

	g_string_append(to, ",\"annotations\":[");
	for (unsigned i = 0; i < span->logs->len; i++) {
		uint64_t time = span_real_time(span, logs[i].time) / NS_PER_US, repeats = 0;

		for (unsigned j = i; j-- && span_real_time(span, logs[j].time) / NS_PER_US == time;)
			repeats += text_equal(logs[j].text, logs[i].text);
		value_append(g_string_truncate(scratch, 0), value_string(logs[i].text));
		if (repeats)
			put_number(scratch, " #", repeats + 1);
		put_number(to, i ? ",{\"timestamp\":" : "{\"timestamp\":", time);
		put_text(to, ",\"value\":", string_text(scratch));
		g_string_append_c(to, '}');
	}
	g_string_append_c(to, ']');
}

static void offer_count(GArray *tags, const char *key, uint32_t count)
{
	if (count)
		attributes_offer(tags, key, value_uint(count));
}

// Zipkin has only tags for a span's status, its scope and its process.
static void list_tags(const struct span *span, GArray *tags, const GArray *resource)
{
	span_list_attributes(span, tags);
	if (span->error)
		attributes_offer(tags, "error",
				 value_string(span->error->len ? string_text(span->error)
							       : text_of("true")));
	attributes_offer(tags, "otel.scope.name", value_string(text_of(span->site->scope)));
	attributes_offer(tags, "otel.scope.version", value_string(text_of(span->site->version)));
	offer_count(tags, "otel.dropped_attributes_count", span->attributes_dropped);
	offer_count(tags, "otel.dropped_events_count", span->logs_dropped);
	for (unsigned i = 1; i < resource->len; i++) {
		const struct field *attribute = &g_array_index(resource, struct field, i);

		attributes_offer(tags, attribute->key, attribute->value);
	}
}

static void put_tags(GString *to, const GArray *tags, GString *scratch)
{
	g_string_append(to, ",\"tags\":{");
	for (unsigned i = 0; i < tags->len; i++) {
		const struct field *tag = &g_array_index(tags, struct field, i);

		value_append(g_string_truncate(scratch, 0), tag->value);
		put_text(to, i ? "," : "", text_of(tag->key));
		put_text(to, ":", string_text(scratch));
	}
	g_string_append_c(to, '}');
}

static void zipkin_encode(GString *to, struct batch *batch)
{
	g_autoptr(GArray) tags = g_array_new(false, false, sizeof(struct field));
	g_autoptr(GString) scratch = g_string_new(NULL);
	const GArray *resource = batch->attributes;
	const struct trace *listed = NULL;

	for (unsigned i = 0; i < batch->spans->len; i++) {
		const struct span *span = batch->spans->pdata[i];

		if (span->thread->trace != listed)
			resource_list(&batch->resource, listed = span->thread->trace,
				      batch->attributes);
		put_context(g_string_append(to, i ? ",\n{" : "{"), span->context);
		put_text(to, ",\"name\":", text_of(span_name(span)));
		put_times(to, span);
		put_text(to, ",\"localEndpoint\":{\"serviceName\":",
			 g_array_index(resource, struct field, 0).value.text);
		g_string_append_c(to, '}');
		if (span->logs)
			put_logs(to, span, scratch);
		list_tags(span, tags, resource);
		put_tags(to, tags, scratch);
		g_string_append_c(to, '}');
	}
}

static enum status zipkin_run(char **paths, const char *output)
{
	static const char *const prefixes[] = { "OTEL_EXPORTER_ZIPKIN_", NULL };
	static const struct protocol zipkin = {
		.item = "span",
		.path = "/api/v2/spans",
		.content_type = "application/json",
		.prefixes = prefixes,
		.opening = "[",
		.separator = ",\n",
		.closing = "]\n",
	};

	return collector_export(&zipkin, zipkin_encode, paths, output);
}

EXPORT_FORMAT(zipkin, .suffixes = SUFFIXES(".zipkin", ".zipkin.json"), .flags = collector_flags,
	      .run = zipkin_run);
