#include "export/collect/otlp_points.h"

#include <inttypes.h>

#include "base/order.h"
#include "cli/version.h"
#include "export/collect/exponential.h"
#include "export/collect/otlp_common.h"
#include "export/collect/spans.h"

// Field numbers, by message.
enum {
	REQUEST_RESOURCE_METRICS = 1,
	RESOURCE_METRICS_RESOURCE = 1,
	RESOURCE_METRICS_SCOPE_METRICS = 2,
	RESOURCE_ATTRIBUTES = 1,
	SCOPE_METRICS_SCOPE = 1,
	SCOPE_METRICS_METRICS = 2,
	SCOPE_NAME = 1,
	SCOPE_VERSION = 2,
	METRIC_NAME = 1,
	METRIC_DESCRIPTION = 2,
	METRIC_UNIT = 3,
	METRIC_GAUGE = 5,
	METRIC_SUM = 7,
	METRIC_EXPONENTIAL_HISTOGRAM = 10,
	DATA_POINTS = 1, // of each of those three
	DATA_TEMPORALITY = 2,
	SUM_IS_MONOTONIC = 3,
	POINT_START = 2, // of both kinds of point
	POINT_TIME = 3,
	NUMBER_DOUBLE = 4,
	NUMBER_INT = 6,
	NUMBER_ATTRIBUTES = 7,
	EXPONENTIAL_ATTRIBUTES = 1,
	EXPONENTIAL_COUNT = 4,
	EXPONENTIAL_SUM = 5,
	EXPONENTIAL_POINT_SCALE = 6,
	EXPONENTIAL_ZERO_COUNT = 7,
	EXPONENTIAL_POSITIVE = 8,
	EXPONENTIAL_MIN = 12,
	EXPONENTIAL_MAX = 13,
	BUCKETS_OFFSET = 1,
	BUCKETS_COUNTS = 2,
};

enum {
	TEMPORALITY_DELTA = 1,
	TEMPORALITY_CUMULATIVE = 2,
};

#define OUR_PREFIX "librec."
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-/"
#define NAME_SIZE_MAX 255

static const struct {
	const char *name, *description, *unit;
} span_metrics[] = {
	[METRIC_DURATION] = { OUR_PREFIX "span.duration", "How long whole calls took", "s" },
	[METRIC_CALLS] = { OUR_PREFIX "span.calls", "Calls that ended", "{call}" },
	[METRIC_ERRORS] = { OUR_PREFIX "span.errors", "Calls that failed", "{call}" },
};

static void put_text(struct proto *proto, unsigned field, const char *key, const char *text)
{
	otlp_put_attribute(proto, field, key, value_string(text_of(text)));
}

static void put_series(struct proto *proto, unsigned field, const struct figures *figures)
{
	const struct name *name = figures->name;

	put_text(proto, field, "span.name", *name->text ? name->text : "(unnamed)");
	// A function and a hand-written span may have the same name.
	if (name->kind == SITE_FUNCTION)
		put_text(proto, field, "code.function.name", name->text);
	otlp_put_attribute(proto, field, "librec.all_traffic",
			   (struct value){ .type = VALUE_BOOL, .uint = figures->all_traffic });
	proto_fixed64(proto, POINT_START,
		      period_real_time(figures->period, figures->interval.start));
	proto_fixed64(proto, POINT_TIME, period_real_time(figures->period, figures->interval.end));
}

static void put_seconds(struct proto *proto, unsigned field, uint64_t ns)
{
	proto_double(proto, field, (double)ns / 1e9);
}

static void put_histogram(struct proto *proto, const struct figures *figures)
{
	struct buckets buckets;

	buckets_init(&buckets, &figures->histogram);
	put_series(proto, EXPONENTIAL_ATTRIBUTES, figures);
	if (figures->name->estimated)
		put_text(proto, EXPONENTIAL_ATTRIBUTES, "librec.inferred", "estimated");
	proto_fixed64(proto, EXPONENTIAL_COUNT, figures->whole);
	put_seconds(proto, EXPONENTIAL_SUM, figures->sum);
	put_seconds(proto, EXPONENTIAL_MIN, figures->min);
	put_seconds(proto, EXPONENTIAL_MAX, figures->max);
	proto_uint(proto, EXPONENTIAL_POINT_SCALE, zigzag((uint64_t)(int64_t)buckets.scale));
	proto_fixed64(proto, EXPONENTIAL_ZERO_COUNT, buckets.zeroes);

	size_t positive = proto_open(proto, EXPONENTIAL_POSITIVE);

	proto_uint(proto, BUCKETS_OFFSET, zigzag((uint64_t)(int64_t)buckets.offset));

	size_t counts = proto_open(proto, BUCKETS_COUNTS);

	for (uint32_t i = 0; i < buckets.size; i++)
		proto_packed(proto, buckets.counts[i]);
	proto_close(proto, counts);
	proto_close(proto, positive);
}

static void put_count(struct proto *proto, const struct figures *figures, uint64_t count)
{
	put_series(proto, NUMBER_ATTRIBUTES, figures);
	proto_fixed64(proto, NUMBER_INT, count);
}

// Writes nothing if none of @list has a point of @metric.
static void put_span_metric(struct point_encoder *encoder, enum metric metric,
			    struct figures *const *list, size_t count)
{
	struct proto *proto = &encoder->proto;
	size_t at = 0;

	while (at < count && !figures_have(list[at], metric))
		at++;
	if (at == count)
		return;

	size_t start = proto_open(proto, SCOPE_METRICS_METRICS);

	proto_string(proto, METRIC_NAME, text_of(span_metrics[metric].name));
	proto_string(proto, METRIC_DESCRIPTION, text_of(span_metrics[metric].description));
	proto_string(proto, METRIC_UNIT, text_of(span_metrics[metric].unit));

	size_t data = proto_open(proto, metric == METRIC_DURATION ? METRIC_EXPONENTIAL_HISTOGRAM
								  : METRIC_SUM);

	for (; at < count; at++) {
		if (!figures_have(list[at], metric))
			continue;

		size_t point = proto_open(proto, DATA_POINTS);

		if (metric == METRIC_DURATION)
			put_histogram(proto, list[at]);
		else
			put_count(proto, list[at],
				  metric == METRIC_CALLS ? list[at]->calls : list[at]->errors);
		proto_close(proto, point);
		encoder->points++;
	}
	proto_uint(proto, DATA_TEMPORALITY,
		   encoder->cumulative ? TEMPORALITY_CUMULATIVE : TEMPORALITY_DELTA);
	if (metric != METRIC_DURATION)
		proto_uint(proto, SUM_IS_MONOTONIC, true);
	proto_close(proto, data);
	proto_close(proto, start);
}

// The nearest name that OpenTelemetry allows, and that is none of ours. The caller frees it.
static char *gauge_name(const char *counter)
{
	bool needs_prefix = !g_ascii_isalpha(*counter) ||
			    !g_ascii_strncasecmp(counter, OUR_PREFIX, strlen(OUR_PREFIX));
	g_autofree char *name = g_strconcat(needs_prefix ? "counter." : "", counter, NULL);

	return g_strcanon(g_strndup(name, NAME_SIZE_MAX), NAME_CHARACTERS, '_');
}

static void put_value(struct proto *proto, const struct figures *figures, const char *name)
{
	size_t point = proto_open(proto, DATA_POINTS);
	struct value value = figures->value;

	// So counters that have come by the same name stay apart.
	if (strcmp(name, figures->name->text) != 0)
		put_text(proto, NUMBER_ATTRIBUTES, "librec.counter", figures->name->text);
	proto_fixed64(proto, POINT_TIME, period_real_time(figures->period, figures->value_time));
	if (value.type == VALUE_DOUBLE)
		proto_double(proto, NUMBER_DOUBLE, value.real);
	else if (value.type == VALUE_UINT && value.uint > INT64_MAX)
		proto_double(proto, NUMBER_DOUBLE, (double)value.uint);
	else
		proto_fixed64(proto, NUMBER_INT, value.uint);
	proto_close(proto, point);
}

static int put_gauge(void *name, void *values, void *data)
{
	struct point_encoder *encoder = data;
	struct proto *proto = &encoder->proto;
	size_t start = proto_open(proto, SCOPE_METRICS_METRICS);

	proto_string(proto, METRIC_NAME, text_of(name));

	size_t gauge = proto_open(proto, METRIC_GAUGE);

	EACH_POINTER (const struct figures, figures, (GPtrArray *)values) {
		put_value(proto, figures, name);
		encoder->points++;
	}
	proto_close(proto, gauge);
	proto_close(proto, start);
	return false;
}

static void put_gauges(struct point_encoder *encoder, struct figures *const *list, size_t count)
{
	g_autoptr(GTree) gauges =
		g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)g_ptr_array_unref);

	for (size_t at = 0; at < count; at++) {
		if (!figures_have(list[at], METRIC_COUNTER))
			continue;

		g_autofree char *name = gauge_name(list[at]->name->text);
		GPtrArray *values = g_tree_lookup(gauges, name);

		if (!values)
			g_tree_insert(gauges, g_steal_pointer(&name), values = g_ptr_array_new());
		g_ptr_array_add(values, list[at]);
	}
	g_tree_foreach(gauges, put_gauge, encoder);
}

// A series must have one writer. Hosts and containers share names and pids, but not a trace's id.
static void put_resource(struct point_encoder *encoder, const struct trace *trace)
{
	g_autoptr(GArray) attributes = g_array_new(false, false, sizeof(struct field));
	struct human instance = human_printf("%016" PRIx64, trace->info.id);
	size_t start = proto_open(&encoder->proto, RESOURCE_METRICS_RESOURCE);

	resource_list(&encoder->resource, trace, attributes);
	attributes_offer_text(attributes, "service.instance.id", instance.text);
	otlp_put_attributes(&encoder->proto, RESOURCE_ATTRIBUTES, attributes);
	proto_close(&encoder->proto, start);
}

static void put_process(struct point_encoder *encoder, struct figures *const *list, size_t count)
{
	struct proto *proto = &encoder->proto;
	size_t start = proto_open(proto, REQUEST_RESOURCE_METRICS);

	put_resource(encoder, list[0]->period->trace);

	size_t metrics = proto_open(proto, RESOURCE_METRICS_SCOPE_METRICS);
	size_t scope = proto_open(proto, SCOPE_METRICS_SCOPE);

	proto_string(proto, SCOPE_NAME, text_of("librec"));
	proto_string(proto, SCOPE_VERSION, text_of(RECTRACE_VERSION));
	proto_close(proto, scope);
	for (enum metric metric = 0; metric < METRIC_COUNTER; metric++)
		put_span_metric(encoder, metric, list, count);
	put_gauges(encoder, list, count);
	proto_close(proto, metrics);
	proto_close(proto, start);
}

void otlp_put_points(struct point_encoder *encoder, struct figures *const *list, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && list[end]->period == list[first]->period)
			end++;
		put_process(encoder, list + first, end - first);
	}
}
