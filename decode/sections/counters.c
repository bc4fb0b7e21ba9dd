#include "sections/counters.h"

#include <math.h>

static void *counters_create(const struct query *query, G_GNUC_UNUSED struct paths *paths)
{
	return section_rows_create(query, g_free);
}

static void counters_take(void *rows, const struct event *event, bool selected)
{
	long double number;

	if (event->mark.kind != MARK_COUNTER || !selected)
		return;

	struct value value = mark_value(&event->mark);

	if (!value_number(value, &number))
		return;

	struct counter_row *row = section_row(rows, event->mark.site->name, sizeof(*row));

	row->name = event->mark.site->name;
	row->samples++;
	row->figures[FIGURE_LAST] = value;
	if (!row->numbers || number < row->least) {
		row->least = number;
		row->figures[FIGURE_LEAST] = value;
	}
	if (!row->numbers || number > row->most) {
		row->most = number;
		row->figures[FIGURE_MOST] = value;
	}
	if (!isnan(number)) {
		row->numbers++;
		row->sum += number;
	}
	row->figures[FIGURE_MEAN] =
		(struct value){ .type = VALUE_DOUBLE,
				.real = row->numbers ? (double)(row->sum / row->numbers) : NAN };
}

static bool counters_finish(void *rows)
{
	return g_tree_nnodes(rows);
}

const struct section_type counter_section = {
	.marks = 1ull << MARK_COUNTER,
	.create = counters_create,
	.take = counters_take,
	.finish = counters_finish,
};
