#include "render/table.h"

#include "base/sentences.h"
#include "read/shorten.h"

#define GUTTER 2
#define WIDTH_MAX 80 // a wider cell pushes its own row out of line, not all the others

struct table *table_create(const char *titles)
{
	struct table *table = g_new(struct table, 1);

	table->titles = g_strsplit(titles, "|", -1);
	table->columns = g_strv_length(table->titles);
	table->cells = g_ptr_array_new_with_free_func(g_free);
	table->names = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < table->columns; i++)
		table_add(table, table->titles[i] + (table->titles[i][0] == '<'));
	return table;
}

void table_destroy(struct table *table)
{
	g_strfreev(table->titles);
	g_ptr_array_unref(table->cells);
	g_hash_table_unref(table->names);
	g_free(table);
}

void table_add(struct table *table, const char *text)
{
	g_ptr_array_add(table->cells, escape(text, ESCAPE_TERMINAL));
}

void table_addf(struct table *table, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	table_add(table, text);
}

void table_add_name(struct table *table, const struct name *name)
{
	g_hash_table_insert(table->names, GUINT_TO_POINTER(table->cells->len), (void *)name);
	table_add(table, name->shown);
}

// 0 for a column with nothing under its title.
static size_t column_width(const struct table *table, size_t column)
{
	size_t width = 0;

	for (size_t at = table->columns + column; at < table->cells->len; at += table->columns)
		width = max_u64(width, text_columns(table->cells->pdata[at]));
	if (!width)
		return 0;
	return min_u64(max_u64(width, text_columns(table->cells->pdata[column])), WIDTH_MAX);
}

static void put_row(const struct table *table, char *const *cells, const size_t *widths,
		    struct out *out)
{
	size_t owed = 0; // spaces, which are printed only if some text follows

	for (size_t i = 0; i < table->columns; i++) {
		size_t padding = widths[i] - min_u64(widths[i], text_columns(cells[i]));
		bool left = table->titles[i][0] == '<';

		if (!widths[i])
			continue;
		owed += left ? 0 : padding;
		if (*cells[i]) {
			out_spaces(out, owed);
			out_string(out, cells[i]);
			owed = 0;
		}
		owed += GUTTER + (left ? padding : 0);
	}
}

static void fit_names(const struct table *table, size_t *widths, const struct out *out)
{
	size_t used = 0, column = 0;

	for (size_t i = 0; i < table->columns; i++)
		used += widths[i] ? widths[i] + GUTTER : 0;
	for (size_t at = 0; at < table->cells->len; at++) {
		const struct name *name = g_hash_table_lookup(table->names, GSIZE_TO_POINTER(at));

		if (!name)
			continue;
		column = at % table->columns;
		g_free(table->cells->pdata[at]);
		table->cells->pdata[at] = name_fit_if_any(
			name, out_columns_left(out, used - widths[column] - GUTTER));
	}
	widths[column] = column_width(table, column);
}

void table_print(const struct table *table, struct out *out)
{
	size_t *widths = g_new(size_t, table->columns);

	for (size_t i = 0; i < table->columns; i++)
		widths[i] = column_width(table, i);
	if (out->columns && g_hash_table_size(table->names))
		fit_names(table, widths, out);
	for (size_t at = 0; at < table->cells->len; at += table->columns) {
		if (!at)
			out_style(out, STYLE_BOLD);
		put_row(table, (char **)table->cells->pdata + at, widths, out);
		if (!at)
			out_style(out, STYLE_PLAIN);
		out_char(out, '\n');
	}
	g_free(widths);
}

void put_fact(struct out *out, const char *key, const char *format, ...)
{
	g_autofree char *value = FORMATTED(format);

	out_styled(out, STYLE_DIM, "  %-10s", key);
	out_safe(out, "%s\n", value);
}
