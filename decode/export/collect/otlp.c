// OpenTelemetry's ExportTraceServiceRequest, as Protocol Buffers. Requests put end to end are one
// request, so a file is its batches.
#include <endian.h>

#include "base/order.h"
#include "export/collect/collector.h"
#include "export/collect/metrics.h"
#include "export/collect/otlp_common.h"
#include "render/message.h"

// Field numbers, by message.
enum {
	REQUEST_RESOURCE_SPANS = 1,
	RESOURCE_SPANS_RESOURCE = 1,
	RESOURCE_SPANS_SCOPE_SPANS = 2,
	RESOURCE_ATTRIBUTES = 1,
	SCOPE_SPANS_SCOPE = 1,
	SCOPE_SPANS_SPANS = 2,
	SCOPE_NAME = 1,
	SCOPE_VERSION = 2,
	SPAN_TRACE_ID = 1,
	SPAN_ID = 2,
	SPAN_PARENT_ID = 4,
	SPAN_NAME = 5,
	SPAN_KIND = 6,
	SPAN_START = 7,
	SPAN_END = 8,
	SPAN_ATTRIBUTES = 9,
	SPAN_ATTRIBUTES_DROPPED = 10,
	SPAN_EVENTS = 11,
	SPAN_EVENTS_DROPPED = 12,
	SPAN_LINKS = 13,
	SPAN_STATUS = 15,
	SPAN_FLAGS = 16,
	EVENT_TIME = 1,
	EVENT_NAME = 2,
	EVENT_ATTRIBUTES = 3,
	LINK_TRACE_ID = 1,
	LINK_SPAN_ID = 2,
	STATUS_MESSAGE = 2,
	STATUS_CODE = 3,
};

enum {
	KIND_INTERNAL = 1,
	KIND_SERVER = 2,
	KIND_CLIENT = 3,
	CODE_ERROR = 2,
	FLAG_KNOWS_IF_REMOTE = 0x100,
	FLAG_REMOTE = 0x200,
};

static void put_span_id(struct proto *proto, unsigned field, uint64_t id)
{
	id = htobe64(id);
	proto_bytes(proto, field, (struct text){ (const char *)&id, sizeof(id) });
}

static void put_trace_id(struct proto *proto, unsigned field, struct trace_id id)
{
	const uint64_t halves[] = { htobe64(id.high), htobe64(id.low) };

	proto_bytes(proto, field, (struct text){ (const char *)halves, sizeof(halves) });
}

static void put_context(struct proto *proto, const struct span_context *context)
{
	put_trace_id(proto, SPAN_TRACE_ID, context->trace);
	put_span_id(proto, SPAN_ID, context->id);
	if (context->parent_id)
		put_span_id(proto, SPAN_PARENT_ID, context->parent_id);
	proto_uint(proto, SPAN_KIND,
		   context->parent_is_remote ? KIND_SERVER
		   : context->given          ? KIND_CLIENT
					     : KIND_INTERNAL);
	proto_fixed32(proto, SPAN_FLAGS,
		      TRACE_FLAG_SAMPLED | (context->is_random ? TRACE_FLAG_RANDOM : 0) |
			      FLAG_KNOWS_IF_REMOTE | (context->parent_is_remote ? FLAG_REMOTE : 0));
	if (!context->cause_id)
		return;
	size_t link = proto_open(proto, SPAN_LINKS);

	put_trace_id(proto, LINK_TRACE_ID, context->cause_trace);
	put_span_id(proto, LINK_SPAN_ID, context->cause_id);
	proto_close(proto, link);
}

static void put_logs(struct proto *proto, const struct span *span)
{
	EACH_ELEMENT (const struct span_log, log, span->logs) {
		size_t event = proto_open(proto, SPAN_EVENTS);

		proto_fixed64(proto, EVENT_TIME, span_real_time(span, log->time));
		proto_string(proto, EVENT_NAME, log->text);
		otlp_put_attribute(proto, EVENT_ATTRIBUTES, "level",
				   value_string(text_of(log->level)));
		proto_close(proto, event);
	}
	if (span->logs_dropped)
		proto_uint(proto, SPAN_EVENTS_DROPPED, span->logs_dropped);
}

static void put_span(struct proto *proto, const struct span *span, GArray *attributes)
{
	size_t start = proto_open(proto, SCOPE_SPANS_SPANS);

	put_context(proto, span->context);
	proto_string(proto, SPAN_NAME, text_of(span_name(span)));
	proto_fixed64(proto, SPAN_START, span_real_time(span, span->start));
	proto_fixed64(proto, SPAN_END, span_real_time(span, span->end));
	span_list_attributes(span, attributes);
	otlp_put_attributes(proto, SPAN_ATTRIBUTES, attributes);
	if (span->attributes_dropped)
		proto_uint(proto, SPAN_ATTRIBUTES_DROPPED, span->attributes_dropped);
	put_logs(proto, span);
	if (span->error) {
		size_t status = proto_open(proto, SPAN_STATUS);

		proto_string(proto, STATUS_MESSAGE, string_text(span->error));
		proto_uint(proto, STATUS_CODE, CODE_ERROR);
		proto_close(proto, status);
	}
	proto_close(proto, start);
}

static int by_process_and_scope(const void *a, const void *b)
{
	const struct span *left = *(struct span *const *)a, *right = *(struct span *const *)b;
	uint64_t left_id = left->thread->trace->info.id, right_id = right->thread->trace->info.id;
	int scopes = g_strcmp0(left->site->scope, right->site->scope);

	return compare_u64(left_id, right_id) ?: scopes ?: g_strcmp0(left->site->version, right->site->version);
}

// These two take the spans from @at that belong together. Return: the index of the next.
static unsigned put_scope(struct proto *proto, struct batch *batch, unsigned at)
{
	struct span **spans = (struct span **)batch->spans->pdata, *first = spans[at];
	size_t start = proto_open(proto, RESOURCE_SPANS_SCOPE_SPANS);
	size_t scope = proto_open(proto, SCOPE_SPANS_SCOPE);

	proto_string(proto, SCOPE_NAME,
		     text_of(first->site->scope ? first->site->scope : "librec"));
	if (first->site->version)
		proto_string(proto, SCOPE_VERSION, text_of(first->site->version));
	proto_close(proto, scope);
	for (; at < batch->spans->len && !by_process_and_scope(&first, &spans[at]); at++)
		put_span(proto, spans[at], batch->attributes);
	proto_close(proto, start);
	return at;
}

static unsigned put_process(struct proto *proto, struct batch *batch, unsigned at)
{
	struct span **spans = (struct span **)batch->spans->pdata;
	const struct trace *trace = spans[at]->thread->trace;
	size_t start = proto_open(proto, REQUEST_RESOURCE_SPANS);
	size_t resource = proto_open(proto, RESOURCE_SPANS_RESOURCE);

	resource_list(&batch->resource, trace, batch->attributes);
	otlp_put_attributes(proto, RESOURCE_ATTRIBUTES, batch->attributes);
	proto_close(proto, resource);
	while (at < batch->spans->len && spans[at]->thread->trace == trace)
		at = put_scope(proto, batch, at);
	proto_close(proto, start);
	return at;
}

static void otlp_encode(GString *to, struct batch *batch)
{
	struct proto proto = { 0 };

	g_ptr_array_sort(batch->spans, by_process_and_scope);
	for (unsigned at = 0; at < batch->spans->len;)
		at = put_process(&proto, batch, at);
	g_string_append_len(to, (const char *)proto.data, (gssize)proto.size);
	proto_deinit(&proto);
}

static enum status otlp_run(char **paths, const char *output)
{
	static const char *const prefixes[] = { "OTEL_EXPORTER_OTLP_TRACES_", "OTEL_EXPORTER_OTLP_",
						NULL };
	static const struct protocol otlp = {
		.item = "span",
		.path = "/v1/traces",
		.content_type = "application/x-protobuf",
		.prefixes = prefixes,
		.opening = "",
		.separator = "",
		.closing = "",
		.read_reply = otlp_read_reply,
	};

	if (output && (g_str_has_suffix(output, ".json") || g_str_has_suffix(output, ".jsonl")))
		warn_user("%s will hold binary protobuf: OTLP is not written as JSON", output);
	if (collector_options.metrics)
		return metrics_export(paths, output);
	return collector_export(&otlp, otlp_encode, paths, output);
}

EXPORT_FORMAT(otlp, .suffixes = SUFFIXES(".otlp", ".otlp.pb"), .flags = collector_flags,
	      .binary = true, .run = otlp_run);
