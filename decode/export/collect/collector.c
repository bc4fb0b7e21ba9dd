#include "export/collect/collector.h"

#include <signal.h>

#include "base/units.h"
#include "cli/follow.h"
#include "cli/version.h"
#include "export/collect/variables.h"
#include "render/message.h"

#define BATCH_SPANS_DEFAULT 512
#define BATCH_SIZE_MAX (1u << 20)
#define COUNT_LIMIT_DEFAULT 128
#define COMPLAINTS_MAX 5
#define COMPLAINT_SIZE_MAX 300

// Ended spans wait, since a traceparent or a link may yet change their ids: see span_context.h.
#define HELD_SPANS_MAX 65536
#define HELD_SIZE_MAX (64u << 20)
#define HELD_MS_DEFAULT 1000

static const char *endpoint;
static bool follow;

const struct flag collector_flags[] = {
	{ "endpoint", "URL", FLAG_TEXT, &endpoint,
	  "otlp, zipkin: send the spans to this collector, as in http://localhost:4318" },
	{ "follow", NULL, FLAG_SWITCH, &follow,
	  "otlp, zipkin: go on exporting from a running program, until it ends", 'f' },
	{ 0 },
};

struct exporter {
	const struct protocol *protocol;
	struct query *query;
	struct out *out; // either this or `http`
	struct http *http;
	struct spans spans;
	struct batch batch;
	uint64_t batch_max;
	GString *body;
	uint64_t delivered, undelivered;
	unsigned complaints;
	bool given_up;
	bool in_doubt; // some of `undelivered` may have arrived
};

void batch_list_resource(struct batch *batch, const struct trace *trace)
{
	static const char service[] = "service.name";
	const char *program = file_name(trace->info.command.data);
	char **pairs = (char **)batch->resource->pdata;
	GArray *list = batch->attributes;

	// Of two values for one key, the first that is offered wins.
	g_array_set_size(list, 0);
	attributes_offer_text(list, service, variable_text("OTEL_SERVICE_NAME"));
	for (unsigned i = batch->resource->len; i; i -= 2)
		if (!strcmp(pairs[i - 2], service))
			attributes_offer_text(list, service, pairs[i - 1]);
	attributes_offer_text(list, service, *program ? program : "unknown_service");
	for (unsigned i = batch->resource->len; i; i -= 2)
		attributes_offer_text(list, pairs[i - 2], pairs[i - 1]);
	attributes_offer_text(list, "host.name", trace->info.host.data);
	attributes_offer(list, "process.pid", value_uint(trace->info.pid));
	attributes_offer_text(list, "process.executable.name", program);
	attributes_offer_text(list, "telemetry.sdk.name", "librec");
	attributes_offer_text(list, "telemetry.sdk.version", RECTRACE_VERSION);
}

static void complain(struct exporter *exporter, const struct http_reply *reply, uint64_t lost,
		     GString *message)
{
	const char *url = http_shown_url(exporter->http), *colon = message->len ? ": " : "";

	if (exporter->complaints++ >= COMPLAINTS_MAX && !exporter->given_up)
		return;
	g_string_truncate(message, COMPLAINT_SIZE_MAX);
	if (reply->outcome != HTTP_ACCEPTED)
		say_always("warning: cannot %s %s to %s: %s%s%s",
			   reply->outcome == HTTP_UNCLEAR ? "confirm sending" : "send",
			   human_amount(lost, "span").text, url, reply->problem, colon,
			   g_strstrip(message->str));
	else if (lost)
		say_always("warning: %s rejected %s%s%s", url, human_amount(lost, "span").text,
			   colon, message->str);
	else
		warn_user("%s says: %s", url, message->str);
}

static void post_batch(struct exporter *exporter)
{
	const struct protocol *protocol = exporter->protocol;
	uint64_t count = exporter->batch.spans->len, rejected = 0;
	g_autoptr(GString) message = g_string_new(NULL);
	GString *body = exporter->body;

	protocol->encode(g_string_assign(body, protocol->opening), &exporter->batch);
	g_string_append(body, protocol->closing);

	struct http_reply reply = http_post(exporter->http, string_text(body));
	bool is_read = protocol->read_reply && protocol->read_reply(&reply, &rejected, message);

	if (reply.outcome == HTTP_ACCEPTED && protocol->read_reply && !is_read) {
		reply.outcome = HTTP_UNCLEAR;
		reply.problem = "the reply is not a collector's";
	}

	bool accepted = reply.outcome == HTTP_ACCEPTED;

	if (!accepted && !is_read && reply.body.size)
		g_string_append_len(message, reply.body.data, (gssize)reply.body.size);
	rejected = accepted ? min_u64(rejected, count) : count;
	exporter->in_doubt |= reply.outcome == HTTP_UNCLEAR;
	exporter->delivered += count - rejected;
	exporter->undelivered += rejected;
	exporter->given_up = reply.outcome == HTTP_HOPELESS;
	if (rejected || message->len)
		complain(exporter, &reply, rejected, message);
}

static void write_batch(struct exporter *exporter)
{
	const struct protocol *protocol = exporter->protocol;

	g_string_assign(exporter->body, exporter->delivered ? protocol->separator : "");
	protocol->encode(exporter->body, &exporter->batch);
	out_text(exporter->out, string_text(exporter->body));
	exporter->delivered += exporter->batch.spans->len;
}

static bool has_span_seen_by(struct exporter *exporter, int64_t time)
{
	const struct span *oldest = g_queue_peek_head(&exporter->spans.ended);

	return oldest && oldest->seen <= time;
}

static void export_batch(struct exporter *exporter, int64_t seen_by)
{
	GPtrArray *batch = exporter->batch.spans;

	for (size_t size = 0; batch->len < exporter->batch_max && size < BATCH_SIZE_MAX &&
			      has_span_seen_by(exporter, seen_by);) {
		struct span *span = spans_pop(&exporter->spans);

		size += span->size;
		g_ptr_array_add(batch, span);
	}
	if (exporter->given_up)
		exporter->undelivered += batch->len;
	else if (exporter->http)
		post_batch(exporter);
	else
		write_batch(exporter);
	g_ptr_array_set_size(batch, 0);
}

static void export_all(struct exporter *exporter, int64_t seen_by)
{
	while (has_span_seen_by(exporter, seen_by))
		export_batch(exporter, seen_by);
	if (exporter->out)
		out_flush(exporter->out);
}

static void export_run(struct exporter *exporter)
{
	int64_t hold_us =
		1000 * (int64_t)variable_number("OTEL_BSP_SCHEDULE_DELAY", 0, HELD_MS_DEFAULT);
	struct replay *replay = query_replay(exporter->query, REPLAY_BY_TIME);
	struct spans *spans = &exporter->spans;

	do {
		spans->now = g_get_monotonic_time();
		for (const struct event *event; (event = replay_next(replay));) {
			spans_take(spans, event);
			if (spans->ended.length > HELD_SPANS_MAX ||
			    spans->ended_size > HELD_SIZE_MAX)
				export_batch(exporter, INT64_MAX);
		}
		export_all(exporter, spans->now - hold_us);
	} while (!exporter->given_up && follow_wait(exporter->query));
	export_all(exporter, INT64_MAX);
}

// The trace keeps what cannot be sent yet, so an outage need lose nothing while the program runs.
static bool persists(const void *exporter)
{
	return follow_goes_on(((const struct exporter *)exporter)->query);
}

// Return: NULL if the spans go to a file.
static struct http *open_endpoint(const struct exporter *exporter, const char *output)
{
	const struct protocol *protocol = exporter->protocol;
	const char *variable = variable_choose(protocol->prefixes, "ENDPOINT");
	const char *wire = variable_choose(protocol->prefixes, "PROTOCOL");
	bool is_base = !endpoint && !g_str_has_prefix(variable, protocol->prefixes[0]);
	struct http_options options = {
		.url = endpoint ? endpoint : variable_text(variable),
		.source = endpoint ? "--endpoint" : variable,
		.default_path = endpoint ? protocol->path : NULL,
		.added_path = is_base ? protocol->path : NULL,
		.content_type = protocol->content_type,
		.prefixes = protocol->prefixes,
		.persists = persists,
		.context = exporter,
	};

	if (output && endpoint)
		fail("-o names a file, but --endpoint sends the spans elsewhere; give only one");
	if (output || !options.url)
		return NULL;
	if (variable_text(wire) && g_ascii_strcasecmp(variable_text(wire), "http/protobuf"))
		warn_user("%s='%s' is ignored: spans go as %s over HTTP (OTLP's port for that is "
			  "4318, not 4317)",
			  wire, variable_text(wire), protocol->content_type);
	(void)signal(SIGPIPE, SIG_IGN);
	return http_create(&options);
}

static void note_omissions(const struct exporter *exporter)
{
	const struct spans *spans = &exporter->spans;
	unsigned open = g_hash_table_size(spans->open);

	if (exporter->query->run->logical)
		query_warn(exporter->query,
			   "the logical clock knows no times: each tick stands as a microsecond");
	if (open)
		query_warn(exporter->query, "left out %s that had not ended",
			   human_amount(open, "span").text);
	if (spans->loose_logs)
		query_warn(exporter->query, "left out %s outside any span",
			   human_amount(spans->loose_logs, "log line").text);
	if (spans->makers.unknown)
		query_warn(exporter->query,
			   "the span that made the link is not among those read for %s, which stay "
			   "in their own threads' trees",
			   human_amount(spans->makers.unknown, "span").text);
	if (!exporter->delivered && !exporter->undelivered && !open)
		query_found_nothing(exporter->query);
}

static void report_delivery(const struct exporter *exporter)
{
	const char *url = http_shown_url(exporter->http);

	if (exporter->undelivered)
		say_always("error: %s of %s %s %s. The trace is untouched, and another export "
			   "gives the same ids",
			   human_count(exporter->undelivered).text,
			   human_amount(exporter->delivered + exporter->undelivered, "span").text,
			   exporter->in_doubt ? "may not have reached" : "did not reach", url);
	else
		say("sent %s to %s", human_amount(exporter->delivered, "span").text, url);
}

static void exporter_init(struct exporter *exporter, const struct protocol *protocol)
{
	*exporter = (struct exporter){
		.protocol = protocol,
		.batch = { .spans = g_ptr_array_new_with_free_func(span_destroy),
			   .resource = variable_pairs("OTEL_RESOURCE_ATTRIBUTES"),
			   .attributes = g_array_new(false, false, sizeof(struct field)) },
		.batch_max =
			variable_number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1, BATCH_SPANS_DEFAULT),
		.body = g_string_new(NULL),
	};
	spans_init(&exporter->spans);
	exporter->spans.attributes_max =
		variable_number("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", 0, COUNT_LIMIT_DEFAULT);
	exporter->spans.logs_max =
		variable_number("OTEL_SPAN_EVENT_COUNT_LIMIT", 0, COUNT_LIMIT_DEFAULT);
}

static void exporter_deinit(struct exporter *exporter)
{
	spans_deinit(&exporter->spans);
	g_ptr_array_unref(exporter->batch.spans);
	g_ptr_array_unref(exporter->batch.resource);
	g_array_unref(exporter->batch.attributes);
	g_string_free(exporter->body, true);
	g_clear_pointer(&exporter->http, http_destroy);
}

enum status collector_export(const struct protocol *protocol, char **paths, const char *output)
{
	struct exporter exporter;

	exporter_init(&exporter, protocol);
	exporter.http = open_endpoint(&exporter, output);
	exporter.query = export_open_query(paths, follow);
	// A followed walk cannot look ahead, and a span is not needed before its length is known.
	if (follow) {
		exporter.spans.min = exporter.query->selection.min;
		exporter.query->selection.min = 0;
	}
	if (!exporter.http) {
		exporter.out = export_open_output();
		out_string(exporter.out, protocol->opening);
	}
	export_run(&exporter);
	if (exporter.out) {
		out_string(exporter.out, protocol->closing);
		out_close(exporter.out);
	}
	note_omissions(&exporter);
	query_close(exporter.query);
	if (exporter.http)
		report_delivery(&exporter);
	exporter_deinit(&exporter);
	return exporter.undelivered ? STATUS_ERROR : STATUS_DONE;
}
