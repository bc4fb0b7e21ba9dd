// What each section of a report implements. See sections/sections.h.
#pragma once

#include "base/order.h"
#include "model/paths.h"

struct section_type {
	uint64_t marks; // mark_bit() of the kinds that call for the section
	void *(*create)(const struct query *query, struct paths *paths);
	// Sees every mark. One that is not @selected adds to no figure, but it may free a selected
	// allocation, or hold a lock for which a selected thread waits.
	void (*take)(void *section, const struct event *event, bool selected);
	bool (*finish)(void *section); // returns whether there is anything to show
};

// Rows in the order of their names.
static inline GTree *section_rows_create(const struct query *query, GDestroyNotify destroy_row)
{
	return pool_keep(query->pool, g_tree_new_full(compare_strings, NULL, NULL, destroy_row),
			 g_tree_unref);
}

// The row of @name. If there was none, it is @size zeroes.
static inline void *section_row(GTree *rows, const struct name *name, size_t size)
{
	void *row = g_tree_lookup(rows, name->text);

	if (!row)
		g_tree_insert(rows, (void *)name->text, row = g_malloc0(size));
	return row;
}
