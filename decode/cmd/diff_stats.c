#include "cmd/diff_stats.h"

#include "base/order.h"
#include "base/units.h"
#include "compare/keys.h"
#include "model/paths.h"
#include "model/profile.h"
#include "query/caveats.h"
#include "query/threshold.h"
#include "render/message.h"

#define CELL_WIDTH 10
#define CALLS_WIDTH 13
#define CHANGE_WIDTH 7
#define PATH_NAMES_MAX 256

// A name or a path. Names with one symbol share a row.
struct row {
	const struct name *name;
	const struct row *parent;
	uint64_t figures[2][MEASURE_COUNT];
	unsigned sources[2]; // names or paths that were added up
	bool has_durations[2];
};

struct stats {
	const struct stats_options *options;
	bool logical;
	GPtrArray *rows;
	GHashTable *index; // of the rows, by parent and symbol
	GPtrArray *caveats;
};

static const enum measure shown[] = { MEASURE_SELF, MEASURE_TOTAL, MEASURE_CALLS };

static unsigned row_hash(const void *data)
{
	const struct row *row = data;

	return g_str_hash(row->name->symbol) * 31 + g_direct_hash(row->parent);
}

static gboolean row_equal(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return left->parent == right->parent && !strcmp(left->name->symbol, right->name->symbol);
}

static struct row *row_get(struct stats *stats, const struct row *parent, const struct name *name)
{
	struct row wanted = { name, parent }, *row = g_hash_table_lookup(stats->index, &wanted);

	if (!row) {
		row = g_memdup2(&wanted, sizeof(wanted));
		g_ptr_array_add(stats->rows, row);
		g_hash_table_add(stats->index, row);
	}
	return row;
}

static void add_names(struct stats *stats, struct query *query, int side)
{
	g_autoptr(profile_t) profile = profile_create(query);

	for (unsigned i = 0; i < query->run->names->len; i++) {
		const struct tally *tally = &profile->tallies[i];

		if (!tally_is_used(tally))
			continue;
		struct row *row = row_get(stats, NULL, query->run->names->pdata[i]);

		// Percentiles do not add up.
		row->has_durations[side] = !row->sources[side]++ && tally_knows(tally, MEASURE_MIN);
		for (enum measure m = 0; m < MEASURE_COUNT; m++)
			row->figures[side][m] += tally_measure(tally, m);
	}
}

static void add_paths(struct stats *stats, struct query *query, int side)
{
	g_autoptr(paths_t) paths = paths_create(query, 0);
	g_autofree struct row **rows = g_new0(struct row *, paths->count);

	for (uint32_t i = 1; i < paths->count; i++) {
		const struct path *path = &paths->nodes[i];

		if (path_is_back_edge(paths, path))
			continue;
		struct row *row = rows[i] = row_get(stats, rows[path->parent], path->site->name);

		row->sources[side]++;
		row->figures[side][MEASURE_CALLS] += path->calls;
		row->figures[side][MEASURE_SELF] += path->times.self;
		row->figures[side][MEASURE_TOTAL] += path->times.total;
	}
}

static uint64_t distance(const struct row *row, enum measure measure)
{
	uint64_t a = row->figures[0][measure], b = row->figures[1][measure];

	return a > b ? a - b : b - a;
}

static int by_change(const void *a, const void *b, void *measure)
{
	const struct row *left = *(struct row *const *)a, *right = *(struct row *const *)b;
	uint64_t first = distance(left, *(enum measure *)measure);
	uint64_t second = distance(right, *(enum measure *)measure);

	return first != second ? compare_u64(second, first)
			       : strcmp(left->name->text, right->name->text);
}

// "main;parse;expr". The caller frees it.
static char *row_title(const struct row *row)
{
	GString *title = g_string_new(row->name->text);

	for (unsigned names = 1; (row = row->parent); names++) {
		g_string_prepend_c(title, ';');
		g_string_prepend(title, names < PATH_NAMES_MAX ? row->name->text : "...");
		if (names == PATH_NAMES_MAX)
			break;
	}
	return g_string_free(title, false);
}

static struct human human_figure(const struct stats *stats, enum measure measure, uint64_t value)
{
	return measure == MEASURE_CALLS ? human_count(value) : human_time(value, stats->logical);
}

static struct human human_change(uint64_t a, uint64_t b)
{
	double ratio = (double)b / (double)a;

	if (a == b || !a)
		return human_printf("%s", a == b ? "=" : "new");
	return ratio >= 10 ? human_printf("x%.0f", ratio)
			   : human_printf("%+.1f%%", 100 * (ratio - 1));
}

static int width_of(enum measure measure)
{
	return measure == MEASURE_CALLS ? CALLS_WIDTH : CELL_WIDTH;
}

// In both, @sides has a bit for each run that the table is about.
static void put_titles(struct out *out, unsigned sides)
{
	out_style(out, STYLE_BOLD);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		g_autofree char *title = g_ascii_strup(measure_name(shown[i]), -1);

		for (int side = 0; side < 2; side++)
			if (sides >> side & 1)
				out_printf(out, "%*s %s", width_of(shown[i]) - 2, title,
					   side_name(side));
		if (sides == 3)
			out_printf(out, " %*s", CHANGE_WIDTH, "CHANGE");
	}
	out_string(out, "  NAME");
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

static void put_row(struct out *out, const struct stats *stats, const struct row *row,
		    unsigned sides)
{
	g_autofree char *title = row_title(row);

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		enum measure m = shown[i];

		for (int side = 0; side < 2; side++)
			if (sides >> side & 1)
				out_printf(out, " %*s", width_of(m) - 1,
					   human_figure(stats, m, row->figures[side][m]).text);
		if (sides == 3)
			out_printf(out, " %*s", CHANGE_WIDTH,
				   human_change(row->figures[0][m], row->figures[1][m]).text);
	}
	out_spaces(out, 2);
	out_escaped(out, title, ESCAPE_TERMINAL);
	out_char(out, '\n');
}

static unsigned row_sides(const struct row *row)
{
	return (row->sources[0] > 0) | (row->sources[1] > 0) << 1;
}

static void put_table(struct out *out, const struct stats *stats, unsigned sides,
		      const char *heading)
{
	size_t count = 0, limit = stats->options->limit;

	for (unsigned i = 0; i < stats->rows->len; i++) {
		if (row_sides(stats->rows->pdata[i]) != sides)
			continue;
		if (!count) {
			out_string(out, heading);
			put_titles(out, sides);
		}
		if (count++ < limit)
			put_row(out, stats, stats->rows->pdata[i], sides);
	}
	if (count > limit)
		out_styled(out, STYLE_DIM, "(%s more; raise --limit)\n",
			   human_count(count - limit).text);
}

static void write_text(struct out *out, const struct stats *stats)
{
	put_table(out, stats, 3, "");
	put_table(out, stats, 1, "\nOnly in A\n");
	put_table(out, stats, 2, "\nOnly in B\n");
	if (stats->logical)
		out_styled(out, STYLE_DIM, "\nTimes are ticks of the logical clock.\n");
	if (stats->caveats->len)
		out_string(out, "\nThe figures may not compare:\n");
	put_caveats(out, stats->caveats);
}

static void json_row(struct json *json, const struct row *row, bool by_path)
{
	g_autofree char *title = row_title(row);

	json_open(json, NULL, '{');
	json_string(json, "name", row->name->text);
	if (by_path)
		json_string(json, "folded", title);
	for (int side = 0; side < 2; side++) {
		if (!row->sources[side]) {
			json_string(json, side ? "b" : "a", NULL);
			continue;
		}
		json_open(json, side ? "b" : "a", '{');
		json_uint(json, "calls", row->figures[side][MEASURE_CALLS]);
		json_time(json, "self", row->figures[side][MEASURE_SELF], true);
		json_time(json, "total", row->figures[side][MEASURE_TOTAL], true);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void write_json(struct out *out, const struct stats *stats, const GPtrArray *failures)
{
	struct json json = { out, stats->logical };

	json_open(&json, NULL, '{');
	json_caveats(&json, stats->caveats);
	json_strings(&json, "failures", failures->pdata, failures->len);
	json_open(&json, "spans", '[');
	for (unsigned i = 0; i < stats->rows->len; i++)
		json_row(&json, stats->rows->pdata[i], stats->options->by_path);
	json_close(&json, ']');
	json_close(&json, '}');
}

// A name that one run lacks has no calls and no time there, and no durations to compare.
static void check(const struct stats *stats, const struct threshold *threshold,
		  const struct run *run, GPtrArray *failures)
{
	enum measure m = threshold->measure;
	bool matched = false;

	if (stats->options->by_path && m >= MEASURE_MIN)
		fail("--fail-if '%s': paths have only calls, self and total", threshold->text);
	EACH_POINTER (const struct row, row, stats->rows) {
		uint64_t a = row->figures[0][m], b = row->figures[1][m];

		if (!threshold_is_about(threshold, row->name) ||
		    (m >= MEASURE_MIN && !(row->has_durations[0] && row->has_durations[1])))
			continue;
		matched = true;
		if (!threshold_is_crossed(threshold, (long double)b - a, a))
			continue;

		g_autofree char *title = row_title(row);

		g_ptr_array_add(failures, g_strdup_printf("%s: %s.%s went from %s to %s (%s)",
							  threshold->text, title, measure_name(m),
							  human_figure(stats, m, a).text,
							  human_figure(stats, m, b).text,
							  human_change(a, b).text));
	}
	if (!matched)
		threshold_fail_unmatched(threshold, run);
}

static enum status judge(const struct stats *stats, const GPtrArray *failures)
{
	for (unsigned i = 0; i < failures->len; i++)
		say("failed %s", (const char *)failures->pdata[i]);
	if (stats->options->thresholds && stats->caveats->len) {
		say("cannot tell whether --fail-if holds: %s", (char *)stats->caveats->pdata[0]);
		return STATUS_ERROR;
	}
	return failures->len ? STATUS_DIFFERENT : STATUS_DONE;
}

enum status stats_compare(struct query *const pair[2], const struct stats_options *options)
{
	bool logical = pair[0]->run->logical;

	if (logical != pair[1]->run->logical)
		fail("--stats cannot compare ticks with times: only %s has the logical clock",
		     side_name(!logical));

	g_autoptr(GArray) thresholds = thresholds_parse(options->thresholds, logical);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) index = g_hash_table_new(row_hash, row_equal);
	g_autoptr(GPtrArray) caveats = caveats_create();
	struct stats stats = { options, logical, rows, index, caveats };
	enum measure order = shown[options->sort];

	caveats_add_pair(caveats, pair);
	for (int side = 0; side < 2; side++) {
		(options->by_path ? add_paths : add_names)(&stats, pair[side], side);
		caveats_add_losses(caveats, pair[side], side_name(side));
	}
	g_ptr_array_sort_with_data(rows, by_change, &order);
	for (unsigned i = 0; i < thresholds->len; i++)
		check(&stats, &g_array_index(thresholds, struct threshold, i), pair[1]->run,
		      failures);

	struct out *out = out_open(NULL);

	if (options->as_json)
		write_json(out, &stats, failures);
	else
		write_text(out, &stats);
	out_close(out);
	return judge(&stats, failures);
}
