#include "export/collect/metrics.h"

#include <sys/stat.h>

#include "export/collect/checkpoint.h"
#include "export/collect/destination.h"
#include "export/collect/otlp_common.h"
#include "export/collect/otlp_points.h"
#include "export/collect/variables.h"
#include "render/message.h"

#define INTERVAL_DEFAULT_MS 60000
#define NS_PER_MS 1000000
// A batch closes with the interval that brings it to this many figures.
#define BATCH_FIGURES 512
// Bytes that the points of one name take, besides the name, which they have up to six times.
#define FIGURES_OVERHEAD 512
#define NAME_COPIES 6
// The specification's default for the most series of one metric.
#define NAMES_ADVISED 2000

static const struct protocol protocol = {
	.item = "point",
	.path = "/v1/metrics",
	.content_type = "application/x-protobuf",
	.prefixes =
		(const char *const[]){ "OTEL_EXPORTER_OTLP_METRICS_", "OTEL_EXPORTER_OTLP_", NULL },
	.opening = "",
	.separator = "",
	.closing = "",
	.read_reply = otlp_read_reply,
};

struct exporter {
	struct destination destination;
	struct point_encoder encoder;
	struct checkpoint *checkpoint; // or NULL
};

// Delta is the default, unlike an SDK's: a total since the process began is more than a flight
// recorder or rotated files can tell.
static bool wants_cumulative(void)
{
	static const char name[] = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE";
	const char *value = variable_text(name) ?: "delta";
	bool cumulative = !g_ascii_strcasecmp(value, "cumulative");

	if (!cumulative && g_ascii_strcasecmp(value, "delta") &&
	    g_ascii_strcasecmp(value, "lowmemory"))
		warn_user("%s='%s' is ignored: expected delta, lowmemory or cumulative", name,
			  value);
	return cumulative;
}

static bool ends_interval(const GPtrArray *list, unsigned end)
{
	struct figures *const *figures = (struct figures **)list->pdata;

	return end == list->len || figures[end]->period != figures[end - 1]->period ||
	       figures[end]->interval.end != figures[end - 1]->interval.end;
}

// A checkpoint cannot lie within an interval, so only one that is too large is divided.
static unsigned find_end_of_batch(const GPtrArray *list, unsigned first)
{
	unsigned end = first, whole = first;

	for (size_t size = 0; end < list->len && whole - first < BATCH_FIGURES;) {
		const struct figures *figures = list->pdata[end++];

		size += FIGURES_OVERHEAD + NAME_COPIES * strlen(figures->name->text);
		whole = ends_interval(list, end) ? end : whole;
		if (size >= BATCH_SIZE_MAX)
			break;
	}
	return whole > first ? whole : end;
}

static void export_figures(struct exporter *exporter, const GPtrArray *list)
{
	struct destination *destination = &exporter->destination;
	struct point_encoder *encoder = &exporter->encoder;
	struct figures *const *figures = (struct figures **)list->pdata;

	for (unsigned first = 0, end; first < list->len; first = end) {
		end = find_end_of_batch(list, first);
		encoder->proto.size = encoder->points = 0;
		otlp_put_points(encoder, figures + first, end - first);
		destination_put(destination, proto_text(&encoder->proto), encoder->points);
		if (exporter->checkpoint && destination->http && !destination->given_up &&
		    ends_interval(list, end)) {
			checkpoint_advance(exporter->checkpoint, figures[end - 1]->period,
					   figures[end - 1]->interval.end);
			checkpoint_save(exporter->checkpoint);
		}
	}
}

static void warn_of_names(struct query *query, const GPtrArray *list)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);

	EACH_POINTER (const struct figures, figures, list)
		g_hash_table_add(names, (void *)figures->name);
	if (g_hash_table_size(names) > NAMES_ADVISED)
		query_warn(query,
			   "each of %s makes series of its own; --depth or --hide makes fewer",
			   human_amount(g_hash_table_size(names), "name").text);
}

static struct query *open_query(char **paths)
{
	if (collector_options.follow)
		fail("--follow does not apply to --metrics; export from a timer, with "
		     "--checkpoint");

	struct query *query = export_open_query(paths, false);

	// As in `report`, an inherited frame counts towards --depth.
	query->selection.calls_only = false;
	if (query->run->logical)
		fail("--metrics needs times, and the trace has the logical clock");
	if (collector_options.checkpoint && selection_has_window(&query->selection))
		fail("--checkpoint chooses the window, so it takes no --from, --to or --around");
	return query;
}

// What an earlier export wrote is not exported again, so it must not be overwritten.
static void check_output(const char *output, const char *checkpoint)
{
	struct stat ours, theirs;

	if (!output || !strcmp(output, "-"))
		return;

	g_autofree char *first = g_canonicalize_filename(output, NULL);
	g_autofree char *second = g_canonicalize_filename(checkpoint, NULL);
	bool exists = !stat(output, &ours);

	if (!strcmp(first, second) ||
	    (exists && !stat(checkpoint, &theirs) && ours.st_dev == theirs.st_dev &&
	     ours.st_ino == theirs.st_ino))
		fail("-o and --checkpoint both name %s; give each its own file", output);
	if (exists && S_ISREG(ours.st_mode) && ours.st_size)
		fail("%s is not empty, and --checkpoint exports nothing twice; move it, or name "
		     "another file",
		     output);
}

enum status metrics_export(char **paths, const char *output)
{
	struct exporter exporter = { .encoder.cumulative = wants_cumulative() };
	const char *checkpoint = collector_options.checkpoint;
	uint64_t length_ms = variable_number("OTEL_METRIC_EXPORT_INTERVAL", 1, INTERVAL_DEFAULT_MS);

	destination_init(&exporter.destination, &protocol, output, NULL, NULL);
	exporter.destination.resumes = checkpoint;
	resource_init(&exporter.encoder.resource);

	struct query *query = open_query(paths);
	struct intervals *intervals = intervals_create(query, length_ms * NS_PER_MS);
	const struct period *last = &intervals->periods[query->run->traces->len - 1];

	if (checkpoint) {
		check_output(output, checkpoint);
		exporter.checkpoint = checkpoint_open(checkpoint, query, intervals);
		// Only now that it exists does a link to it show.
		check_output(output, checkpoint);
	}
	destination_open(&exporter.destination);

	GPtrArray *list = figures_gather(query, intervals);

	if (exporter.encoder.cumulative)
		figures_accumulate(list, query->run);
	export_figures(&exporter, list);
	destination_close(&exporter.destination);
	if (checkpoint && !exporter.destination.given_up) {
		checkpoint_advance(exporter.checkpoint, last, last->last);
		checkpoint_save(exporter.checkpoint);
	}
	warn_of_names(query, list);
	if (!list->len && !checkpoint)
		query_found_nothing(query);
	query_close(query);
	resource_deinit(&exporter.encoder.resource);
	proto_deinit(&exporter.encoder.proto);
	return destination_conclude(&exporter.destination,
				    !checkpoint ? "Another export sends the others again too"
				    : exporter.destination.given_up
					    ? "The next export goes on from the checkpoint"
					    : "The checkpoint has moved past them");
}
