// A table for people, whose columns are as wide as their cells.
#pragma once

#include "read/run.h"
#include "render/out.h"

typedef struct table {
	char **titles;
	size_t columns;
	GPtrArray *cells;
	GHashTable *names; // from the index of a cell to its struct name
} table_t;                 // g_autoptr() needs a name of one word

// @titles has a | between columns. A column is aligned right, unless its title starts with <.
struct table *table_create(const char *titles);
void table_destroy(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_t, table_destroy)

// Each adds the next cell, row by row. Any text is safe: it is escaped here.
void table_add(struct table *table, const char *text);
void table_addf(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The name is shortened to the room that the other columns leave on a terminal.
void table_add_name(struct table *table, const struct name *name);

// Leaves out the columns whose cells are all empty.
void table_print(const struct table *table, struct out *out);

// A line of a list of keys and values. The value is escaped here.
void put_fact(struct out *out, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
