#include "export/collect/collector.h"

#include "base/units.h"
#include "cli/follow.h"
#include "export/collect/variables.h"
#include "render/message.h"

#define BATCH_SPANS_DEFAULT 512
#define COUNT_LIMIT_DEFAULT 128

// Ended spans wait, since a traceparent or a link may yet change their ids: see span_context.h.
#define HELD_SPANS_MAX 65536
#define HELD_SIZE_MAX (64u << 20)
#define HELD_MS_DEFAULT 1000

struct exporter {
	span_encoder *encode;
	struct query *query;
	struct destination destination;
	struct spans spans;
	struct batch batch;
	uint64_t batch_max;
	GString *body;
};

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
	if (!exporter->destination.given_up)
		exporter->encode(g_string_truncate(exporter->body, 0), &exporter->batch);
	destination_put(&exporter->destination, string_text(exporter->body), batch->len);
	g_ptr_array_set_size(batch, 0);
}

static void export_all(struct exporter *exporter, int64_t seen_by)
{
	while (has_span_seen_by(exporter, seen_by))
		export_batch(exporter, seen_by);
	if (exporter->destination.out)
		out_flush(exporter->destination.out);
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
	} while (!exporter->destination.given_up && follow_wait(exporter->query));
	export_all(exporter, INT64_MAX);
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
	if (!exporter->destination.delivered && !exporter->destination.undelivered && !open)
		query_found_nothing(exporter->query);
}

static void exporter_init(struct exporter *exporter, span_encoder *encode)
{
	*exporter = (struct exporter){
		.encode = encode,
		.batch = { .spans = g_ptr_array_new_with_free_func(span_destroy),
			   .attributes = g_array_new(false, false, sizeof(struct field)) },
		.batch_max =
			variable_number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1, BATCH_SPANS_DEFAULT),
		.body = g_string_new(NULL),
	};
	resource_init(&exporter->batch.resource);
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
	resource_deinit(&exporter->batch.resource);
	g_array_unref(exporter->batch.attributes);
	g_string_free(exporter->body, true);
}

// The trace keeps what cannot be sent yet, so an outage need lose nothing while the program runs.
static bool persists(const void *exporter)
{
	return follow_goes_on(((const struct exporter *)exporter)->query);
}

enum status collector_export(const struct protocol *protocol, span_encoder *encode, char **paths,
			     const char *output)
{
	struct exporter exporter;

	if (collector_options.metrics)
		fail("--metrics applies only to the format otlp");
	if (collector_options.checkpoint)
		fail("--checkpoint applies only to --metrics");
	exporter_init(&exporter, encode);
	destination_init(&exporter.destination, protocol, output, persists, &exporter);
	exporter.query = export_open_query(paths, collector_options.follow);
	// A followed walk cannot look ahead, and a span is not needed before its length is known.
	if (collector_options.follow) {
		exporter.spans.min = exporter.query->selection.min;
		exporter.query->selection.min = 0;
	}
	destination_open(&exporter.destination);
	export_run(&exporter);
	destination_close(&exporter.destination);
	note_omissions(&exporter);
	query_close(exporter.query);
	exporter_deinit(&exporter);
	return destination_conclude(
		&exporter.destination,
		"The trace is untouched, and another export gives the same ids");
}
