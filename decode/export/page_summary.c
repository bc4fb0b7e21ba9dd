// The report and the flame graph of the page. Both cover the whole selection, whatever the timeline
// has room for.
#include <inttypes.h>
#include <math.h>

#include "base/order.h"
#include "base/units.h"
#include "export/export.h"
#include "export/page.h"
#include "model/paths.h"
#include "model/profile.h"

#define BINS_AN_OCTAVE 4
#define BIN_COUNT (64 * BINS_AN_OCTAVE + 1)
#define FLAME_EXACT_DEPTH 256

// A list never grows past its budget, because each item goes to a counting output first.
struct list {
	struct out *out, *counter;
	uint64_t budget;
	uint64_t count;
};

typedef void item_writer(struct out *out, const void *context, uint32_t index);

static struct list list_open(struct out *out, uint64_t budget)
{
	out_char(out, '[');
	return (struct list){ out, out_open_counter(), budget, 0 };
}

static bool list_add(struct list *list, item_writer *write, const void *context, uint32_t index)
{
	out_string(list->counter, ",\n");
	write(list->counter, context, index);
	if (out_size(list->counter) > list->budget)
		return false;
	out_string(list->out, list->count++ ? ",\n" : "\n");
	write(list->out, context, index);
	return true;
}

static void list_close(struct list *list)
{
	out_char(list->out, ']');
	out_close(list->counter);
}

unsigned page_bin(uint64_t duration)
{
	uint64_t middle = histogram_middle(histogram_bucket(duration));

	return (unsigned)(log2((double)max_u64(middle, 1)) * BINS_AN_OCTAVE);
}

static void put_bins(struct out *out, const struct histogram *histogram)
{
	uint64_t counts[BIN_COUNT] = { 0 }, value, count;
	const char *comma = "";

	for (uint32_t at = 0; histogram_next(histogram, &at, &value, &count);)
		counts[page_bin(value)] += count;
	out_string(out, ",[");
	for (size_t bin = 0; bin < BIN_COUNT; bin++) {
		if (counts[bin]) {
			out_printf(out, "%s%zu,%" PRIu64, comma, bin, counts[bin]);
			comma = ",";
		}
	}
	out_char(out, ']');
}

static void put_row(struct out *out, const void *context, uint32_t index)
{
	const struct profile *profile = context;
	const struct name *name = profile->run->names->pdata[index];
	const struct tally *tally = &profile->tallies[index];

	out_char(out, '[');
	page_text(out, text_of(page_name(name)));
	out_char(out, ',');
	page_source(out, name->file, name->line);
	out_printf(out, ",[%d,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%d,", name->muted,
		   tally->partial, tally->errors, tally->times.suspended, name->estimated,
		   !!estimate_flags(name, tally->flags));
	out_uint(out, profile->has_probes ? tally_probe_time(tally, MEASURE_TOTAL) : 0);
	out_printf(out, ",%" PRIu64 ",%" PRIu64 "],[", min_u64(tally->open, tally->partial),
		   tally->earlier);
	for (enum measure m = 0; m < MEASURE_COUNT && tally_knows(tally, m); m++) {
		if (m)
			out_char(out, ',');
		out_uint(out, tally_measure(tally, m));
	}
	out_char(out, ']');
	put_bins(out, &tally->histogram);
	out_char(out, ']');
}

static int by_total(const void *a, const void *b, void *tallies)
{
	uint64_t first = ((const struct tally *)tallies)[*(const uint32_t *)a].times.total;
	uint64_t second = ((const struct tally *)tallies)[*(const uint32_t *)b].times.total;

	return compare_u64(second, first);
}

void page_report(struct query *query, struct out *out, uint64_t budget)
{
	struct profile *profile = profile_create(query);
	g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
	struct list list = list_open(out, budget);

	for (uint32_t i = 0; i < query->run->names->len; i++)
		if (tally_is_used(&profile->tallies[i]))
			g_array_append_val(order, i);
	g_array_sort_with_data(order, by_total, profile->tallies);
	while (list.count < order->len &&
	       list_add(&list, put_row, profile, g_array_index(order, uint32_t, list.count)))
		;
	if (list.count < order->len)
		query_warn(
			query,
			"the page's report has the costliest %s of %s; `rectrace report` has all",
			human_count(list.count).text, human_amount(order->len, "name").text);
	list_close(&list);
}

struct flame {
	const struct paths *paths;
	const uint32_t *places; // in the list, by node
};

static void put_node(struct out *out, const void *context, uint32_t index)
{
	const struct flame *flame = context;
	const struct path *path = &flame->paths->nodes[index];

	out_char(out, '[');
	page_text(out, text_of(path->site ? page_name(path->site->name) : "all"));
	out_printf(out, ",%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%d,%u]",
		   flame->places[path->parent], path->times.total, path->times.self, path->calls,
		   path->site && path->site->name->estimated, !!path_estimates(path),
		   path->inherited);
}

// Where recursion is folded the totals of siblings can overlap, which boxes cannot.
static void total_from_self_times(struct paths *paths, bool by_cpu)
{
	for (uint32_t i = 0; i < paths->count; i++)
		paths->nodes[i].times.total = paths->nodes[i].times.self =
			by_cpu ? times_self_cpu(paths->nodes[i].times) : paths->nodes[i].times.self;
	for (uint32_t i = paths->count; --i;)
		paths->nodes[paths->nodes[i].parent].times.total += paths->nodes[i].times.total;
}

bool page_flame(struct query *query, struct out *out, uint64_t budget, GError **error)
{
	struct paths *paths = paths_create(query, FLAME_EXACT_DEPTH, error);

	if (!paths)
		return false;

	uint32_t *places = g_new0(uint32_t, paths->count);
	const struct flame flame = { paths, places };
	struct list list = list_open(out, budget);
	uint64_t left_out = 0;

	total_from_self_times(paths, export_weight == WEIGHT_CPU);
	if (export_weight == WEIGHT_CPU)
		query_warn(query, "the page's flame graph shows processor time only");

	g_autoptr(GArray) order = paths_by_cost(paths);

	list_add(&list, put_node, &flame, PATH_ROOT);
	EACH_ELEMENT (const uint32_t, node, order) {
		places[*node] = (uint32_t)list.count;
		if (!path_is_back_edge(paths, &paths->nodes[*node]))
			left_out += left_out || !list_add(&list, put_node, &flame, *node);
	}
	list_close(&list);
	g_free(places);
	if (left_out)
		query_warn(
			query,
			"the page's flame graph leaves out the cheapest %s; narrow it with --focus",
			human_amount(left_out, "call path").text);
	if (paths->folded)
		query_warn(query,
			   "the page's flame graph folds recursion deeper than %d calls into the "
			   "calls above it",
			   FLAME_EXACT_DEPTH);
	return true;
}
