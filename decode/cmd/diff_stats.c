// rectrace diff --stats: the figures of two runs, side by side.
#include "cmd/diff_output.h"
#include "query/caveats.h"
#include "render/labels.h"
#include "render/results.h"
#include "render/split.h"

#define CELL_WIDTH 10
#define CALLS_WIDTH 13
#define CHANGE_WIDTH 7

static const enum measure shown[] = { MEASURE_SELF, MEASURE_TOTAL, MEASURE_CALLS };

static int width_of(enum measure measure)
{
	return measure == MEASURE_CALLS ? CALLS_WIDTH : CELL_WIDTH;
}

// Here and below, @sides has a bit for each run that the table is about.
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

static void put_row(struct out *out, const struct stats *stats, const struct stats_row *row,
		    unsigned sides)
{
	g_autofree char *title = stats_row_title(row);
	uint64_t start = out_size(out);

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		enum measure m = shown[i];

		for (int side = 0; side < 2; side++)
			if (sides >> side & 1)
				out_printf(out, " %*s", width_of(m) - 1,
					   stats_figure(stats, m, row->figures[side][m]).text);
		if (sides == 3)
			out_printf(out, " %*s", CHANGE_WIDTH,
				   stats_change(row->figures[0][m], row->figures[1][m]).text);
	}
	out_spaces(out, 2);
	if (row->parent)
		out_safe(out, "%s", title);
	else
		put_name(out, row->name, out_size(out) - start);
	put_frame_note(out, stats_row_estimates(row));
	out_char(out, '\n');
}

static unsigned row_sides(const struct stats_row *row)
{
	return (row->sources[0] > 0) | (row->sources[1] > 0) << 1;
}

static void put_table(struct out *out, const struct stats *stats, size_t limit, unsigned sides,
		      const char *heading)
{
	size_t count = 0;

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

static void put_splits(struct out *out, const struct stats *stats, size_t limit)
{
	out_string(out, "\nHow TOTAL was spent\n");
	out_styled(out, STYLE_BOLD, "RUN  ");
	put_split_titles(out, stats->runs[0]);
	out_styled(out, STYLE_BOLD, "NAME");
	out_char(out, '\n');
	for (unsigned i = 0; i < min_u64(stats->rows->len, limit); i++) {
		const struct stats_row *row = stats->rows->pdata[i];
		g_autofree char *title = stats_row_title(row);

		for (int side = 0; side < 2; side++) {
			if (!row->sources[side])
				continue;
			out_printf(out, "%3s  ", side_name(side));
			put_split_cells(out, stats->runs[side], row->times[side]);
			out_safe(out, "%s", title);
			out_char(out, '\n');
		}
	}
}

void stats_print(struct out *out, const struct stats *stats, size_t limit)
{
	put_table(out, stats, limit, 3, "");
	put_table(out, stats, limit, 1, "\nOnly in A\n");
	put_table(out, stats, limit, 2, "\nOnly in B\n");
	if (stats->runs[0]->sched && stats->runs[1]->sched && stats->rows->len)
		put_splits(out, stats, limit);
	if (stats->logical)
		out_styled(out, STYLE_DIM, "\nTimes are ticks of the logical clock.\n");
	if (stats->caveats->len)
		out_string(out, "\nThe figures may not compare:\n");
	put_caveats(out, stats->caveats);
}

static void json_row(struct json *json, const struct stats *stats, const struct stats_row *row)
{
	g_autofree char *title = stats_row_folded(row);

	json_open(json, NULL, '{');
	json_string(json, "name", row->name->text);
	if (stats->options.by_path)
		json_string(json, "folded", title);
	json_bool(json, "estimated", row->flags & FRAME_ESTIMATED);
	json_bool(json, "self_estimated", row->flags);
	for (int side = 0; side < 2; side++) {
		if (!row->sources[side]) {
			json_string(json, side ? "b" : "a", NULL);
			continue;
		}
		json_open(json, side ? "b" : "a", '{');
		json_uint(json, "calls", row->figures[side][MEASURE_CALLS]);
		json_time(json, "self", row->figures[side][MEASURE_SELF], true);
		json_time(json, "total", row->figures[side][MEASURE_TOTAL], true);
		json_split(json, stats->runs[side], row->times[side]);
		json_close(json, '}');
	}
	json_close(json, '}');
}

void stats_write_json(struct out *out, const struct stats *stats, uint64_t skipped)
{
	struct json json = { out, stats->logical };

	json_open(&json, NULL, '{');
	json_caveats(&json, stats->caveats);
	json_uint(&json, "skipped", skipped);
	json_strings(&json, "failures", stats->failures->pdata, stats->failures->len);
	json_strings(&json, "undecided", stats->undecided->pdata, stats->undecided->len);
	json_open(&json, "spans", '[');
	for (unsigned i = 0; i < stats->rows->len; i++)
		json_row(&json, stats, stats->rows->pdata[i]);
	json_close_list(&json);
}
