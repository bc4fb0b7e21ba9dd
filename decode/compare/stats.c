#include "compare/stats.h"

#include "base/order.h"
#include "model/paths.h"
#include "model/profile.h"
#include "query/caveats.h"
#include "query/threshold.h"
#include "read/shorten.h"

#define PATH_NAMES_MAX 256

static unsigned row_hash(const void *data)
{
	const struct stats_row *row = data;

	return g_str_hash(row->name->key) * 31 + g_direct_hash(row->parent);
}

static gboolean row_equal(const void *a, const void *b)
{
	const struct stats_row *left = a, *right = b;

	return left->parent == right->parent && !strcmp(left->name->key, right->name->key);
}

static struct stats_row *row_get(struct stats *stats, const struct stats_row *parent,
				 const struct name *name, uint32_t flags)
{
	struct stats_row wanted = { name, parent },
			 *row = g_hash_table_lookup(stats->index, &wanted);

	if (!row) {
		row = g_memdup2(&wanted, sizeof(wanted));
		g_ptr_array_add(stats->rows, row);
		g_hash_table_add(stats->index, row);
	}
	row->flags |= estimate_flags(name, flags);
	return row;
}

static void add_names(struct stats *stats, struct query *query, int side)
{
	struct profile *profile = profile_create(query);

	for (unsigned i = 0; i < query->run->names->len; i++) {
		const struct tally *tally = &profile->tallies[i];

		if (!tally_is_used(tally))
			continue;
		struct stats_row *row =
			row_get(stats, NULL, query->run->names->pdata[i], tally->flags);

		// Percentiles do not add up.
		row->has_durations[side] = !row->sources[side]++ && tally_knows(tally, MEASURE_MIN);
		times_add(&row->times[side], tally->times);
		for (enum measure m = 0; m < MEASURE_COUNT; m++)
			row->figures[side][m] += tally_measure(tally, m);
	}
}

static bool add_paths(struct stats *stats, struct query *query, int side, GError **error)
{
	struct paths *paths = paths_create(query, 0, error);

	if (!paths)
		return false;
	g_autofree struct stats_row **rows = g_new0(struct stats_row *, paths->count);

	for (uint32_t i = 1; i < paths->count; i++) {
		const struct path *path = &paths->nodes[i];

		if (path_is_back_edge(paths, path))
			continue;
		struct stats_row *row = rows[i] =
			row_get(stats, rows[path->parent], path->site->name, path->flags);

		row->sources[side]++;
		times_add(&row->times[side], path->times);
		row->figures[side][MEASURE_CALLS] += path->calls;
		row->figures[side][MEASURE_SELF] += path->times.self;
		row->figures[side][MEASURE_TOTAL] += path->times.total;
	}
	return true;
}

static uint64_t distance(const struct stats_row *row, enum measure measure)
{
	uint64_t a = row->figures[0][measure], b = row->figures[1][measure];

	return a > b ? a - b : b - a;
}

static int by_change(const void *a, const void *b, void *measure)
{
	const struct stats_row *left = *(struct stats_row *const *)a,
			       *right = *(struct stats_row *const *)b;
	uint64_t first = distance(left, *(enum measure *)measure);
	uint64_t second = distance(right, *(enum measure *)measure);

	return compare_u64(second, first) ?: strcmp(left->name->text, right->name->text);
}

static char *join_path(const struct stats_row *row, bool for_people)
{
	GString *title = g_string_new(for_people ? row->name->shown : row->name->text);

	for (unsigned names = 1; (row = row->parent); names++) {
		g_autofree char *name =
			for_people ? name_in_path(row->name, false) : g_strdup(row->name->text);

		g_string_prepend_c(title, ';');
		g_string_prepend(title, names < PATH_NAMES_MAX ? name : "...");
		if (names == PATH_NAMES_MAX)
			break;
	}
	return g_string_free(title, false);
}

char *stats_row_title(const struct stats_row *row)
{
	return join_path(row, true);
}

char *stats_row_folded(const struct stats_row *row)
{
	return join_path(row, false);
}

struct human stats_figure(const struct stats *stats, enum measure measure, uint64_t value)
{
	return measure == MEASURE_CALLS ? human_count(value) : human_time(value, stats->logical);
}

struct human stats_change(uint64_t a, uint64_t b)
{
	double ratio = (double)b / (double)a;

	if (a == b || !a)
		return human_printf("%s", a == b ? "=" : "new");
	return ratio >= 10 ? human_printf("x%.0f", ratio)
			   : human_printf("%+.1f%%", 100 * (ratio - 1));
}

static void leave_undecided(const struct stats *stats, const struct threshold *threshold,
			    const struct stats_row *row)
{
	g_autofree char *title = stats_row_title(row);

	g_ptr_array_add(stats->undecided,
			g_strdup_printf("'%s': %s.%s is an estimate: %s", threshold->text, title,
					measure_name(threshold->measure),
					estimate_reason(row->flags)));
}

// A name that one run lacks has no calls and no time there, and no durations to compare.
static bool check(const struct stats *stats, const struct threshold *threshold,
		  const struct run *run, GError **error)
{
	enum measure m = threshold->measure;
	const struct stats_row *estimated = NULL;
	bool matched = false;

	if (stats->options.by_path && m >= MEASURE_MIN)
		return set_error(error, "--fail-if '%s': paths have only calls, self and total",
				 threshold->text);
	EACH_POINTER (const struct stats_row, row, stats->rows) {
		uint64_t a = row->figures[0][m], b = row->figures[1][m];

		if (!threshold_is_about(threshold, row->name) ||
		    (m >= MEASURE_MIN && !(row->has_durations[0] && row->has_durations[1])))
			continue;
		matched = true;
		if (measure_is_estimated(m, row->flags)) {
			estimated = estimated ?: row;
			continue;
		}
		if (!threshold_is_crossed(threshold, (long double)b - a, a))
			continue;

		g_autofree char *title = stats_row_title(row);

		g_ptr_array_add(
			stats->failures,
			g_strdup_printf("%s: %s.%s went from %s to %s (%s)", threshold->text, title,
					measure_name(m), stats_figure(stats, m, a).text,
					stats_figure(stats, m, b).text, stats_change(a, b).text));
	}
	if (estimated)
		leave_undecided(stats, threshold, estimated);
	return matched || threshold_unmatched(threshold, run, error);
}

struct stats *stats_create(struct query *const pair[2], const struct stats_options *options,
			   GError **error)
{
	bool logical = pair[0]->run->logical;

	if (logical != pair[1]->run->logical) {
		set_error(error,
			  "--stats cannot compare ticks with times: only %s has the logical clock",
			  side_name(!logical));
		return NULL;
	}
	g_autoptr(GArray) thresholds = thresholds_parse(pair[0], options->thresholds, error);

	if (!thresholds)
		return NULL;
	struct pool *pool = pair[0]->pool;
	struct stats *stats = pool_new(pool, struct stats, 1);

	*stats = (struct stats){ *options,
				 logical,
				 { pair[0]->run, pair[1]->run },
				 pool_pointers(pool, g_ptr_array_new_with_free_func(g_free)),
				 pool_table(pool, g_hash_table_new(row_hash, row_equal)),
				 pool_pointers(pool, sentences_create()),
				 pool_pointers(pool, sentences_create()),
				 pool_pointers(pool, sentences_create()) };
	caveats_add_pair(stats->caveats, pair);
	for (int side = 0; side < 2; side++) {
		if (!options->by_path)
			add_names(stats, pair[side], side);
		else if (!add_paths(stats, pair[side], side, error))
			return NULL;
		caveats_add_losses(stats->caveats, pair[side], side_name(side));
	}
	g_ptr_array_sort_with_data(stats->rows, by_change, &stats->options.order);
	EACH_ELEMENT (const struct threshold, threshold, thresholds)
		if (!check(stats, threshold, pair[1]->run, error))
			return NULL;
	return stats;
}
