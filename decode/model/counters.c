// The counter section of a report: the range of each rec_counter().
#include <float.h>
#include <math.h>

#include "base/order.h"
#include "base/units.h"
#include "model/sections.h"
#include "render/table.h"
#include "replay/values.h"

#define MEAN_DIGITS 6

enum {
	LEAST,
	MEAN,
	MOST,
	LAST,
	FIGURE_COUNT
};

static const char *const keys[FIGURE_COUNT] = { "min", "mean", "max", "last" };

struct row {
	const struct name *name;
	uint64_t samples, numbers; // the second leaves out NaN
	long double sum, least, most;
	struct value figures[FIGURE_COUNT]; // each in the type that it was recorded in
};

static void *counters_create(G_GNUC_UNUSED const struct query *query,
			     G_GNUC_UNUSED struct paths *paths)
{
	return section_rows_create(g_free);
}

static void counters_destroy(void *rows)
{
	g_tree_unref(rows);
}

static void counters_take(void *rows, const struct event *event, bool selected)
{
	long double number;

	if (event->mark.kind != MARK_COUNTER || !selected)
		return;

	struct value value = mark_value(&event->mark);

	if (!value_number(value, &number))
		return;

	struct row *row = section_row(rows, event->mark.site->name, sizeof(*row));

	row->name = event->mark.site->name;
	row->samples++;
	row->figures[LAST] = value;
	if (!row->numbers || number < row->least) {
		row->least = number;
		row->figures[LEAST] = value;
	}
	if (!row->numbers || number > row->most) {
		row->most = number;
		row->figures[MOST] = value;
	}
	if (!isnan(number)) {
		row->numbers++;
		row->sum += number;
	}
	row->figures[MEAN] =
		(struct value){ .type = VALUE_DOUBLE,
				.real = row->numbers ? (double)(row->sum / row->numbers) : NAN };
}

static bool counters_finish(void *rows)
{
	return g_tree_nnodes(rows);
}

// The mean has a digit more for each that the samples have in common, and all of its whole part
// if a double holds that.
static void append_mean(GString *to, const struct row *row)
{
	double mean = row->figures[MEAN].real;
	long double reach = 10 * MIN(row->most - row->least, ABS(mean) < 1e15 ? 1e5 : INFINITY);
	char format[sizeof("%.99g")], text[G_ASCII_DTOSTR_BUF_SIZE];
	int digits = MEAN_DIGITS;

	for (; digits < DBL_DIG && reach <= ABS(mean); digits++)
		reach *= 10;
	g_snprintf(format, sizeof(format), "%%.%dg", digits);
	g_string_append(to, g_ascii_formatd(text, sizeof(text), format, mean));
}

static void counters_print(const void *rows, struct out *out)
{
	g_autoptr(table_t) table = table_create("SAMPLES|MIN|MEAN|MAX|LAST|<NAME");
	g_autoptr(GString) text = g_string_new(NULL);

	EACH_VALUE (const struct row, row, rows) {
		table_add(table, human_count(row->samples).text);
		for (size_t i = 0; i < FIGURE_COUNT; i++) {
			g_string_truncate(text, 0);
			if (i == MEAN && isfinite(row->figures[i].real))
				append_mean(text, row);
			else
				value_append(text, row->figures[i]);
			table_add(table, text->str);
		}
		table_add(table, row->name->text);
	}
	put_section_title(out, "Counters", "each sample counts the same, however long it held");
	table_print(table, out);
}

static void counters_write(const void *rows, struct json *json, const char *key)
{
	json_open(json, key, '[');
	EACH_VALUE (const struct row, row, rows) {
		json_open(json, NULL, '{');
		json_string(json, "name", row->name->text);
		json_uint(json, "samples", row->samples);
		for (size_t i = 0; i < FIGURE_COUNT; i++)
			json_value(json, keys[i], row->figures[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

const struct section_type counter_section = {
	.key = "counters",
	.marks = 1ull << MARK_COUNTER,
	.create = counters_create,
	.take = counters_take,
	.finish = counters_finish,
	.print = counters_print,
	.write = counters_write,
	.destroy = counters_destroy,
};
