// Call paths once they are counted: their order, their tree and their names.
#include "base/escape.h"
#include "base/order.h"
#include "model/paths.h"
#include "read/shorten.h"

#define TEXT_NAMES_FIRST 2 // that path_text() keeps at each end
#define TEXT_NAMES_LAST 8

static int compare_costs(const void *a, const void *b, void *costs)
{
	uint64_t first = ((const uint64_t *)costs)[*(const uint32_t *)a];
	uint64_t second = ((const uint64_t *)costs)[*(const uint32_t *)b];

	return compare_u64(second, first);
}

GArray *paths_by_cost(const struct paths *paths)
{
	GArray *order = g_array_sized_new(false, false, sizeof(uint32_t), paths->count);
	g_autofree uint64_t *costs = g_new0(uint64_t, paths->count);

	// A node costs no less than any below it.
	for (uint32_t i = paths->count; --i;) {
		costs[i] = max_u64(costs[i], path_cost(paths, &paths->nodes[i]));
		costs[paths->nodes[i].parent] = max_u64(costs[paths->nodes[i].parent], costs[i]);
	}
	for (uint32_t i = 1; i < paths->count; i++)
		g_array_append_val(order, i);
	// The sort is stable, so ties stay in order of first call.
	g_array_sort_with_data(order, compare_costs, costs);
	return order;
}

void paths_build_tree(struct paths *paths, const GArray *order)
{
	for (unsigned i = order->len; i--;) {
		uint32_t node = g_array_index(order, uint32_t, i);
		struct path *parent = &paths->nodes[paths->nodes[node].parent];

		paths->nodes[node].next_sibling = parent->first_child;
		parent->first_child = node;
	}
}

const struct path *path_next(const struct paths *paths, const struct path *path)
{
	if (path->first_child)
		return &paths->nodes[path->first_child];
	while (path->depth && !path->next_sibling)
		path = &paths->nodes[path->parent];
	return path->depth ? &paths->nodes[path->next_sibling] : NULL;
}

const char **path_names(const struct paths *paths, uint32_t node)
{
	const char **names = g_new0(const char *, paths->nodes[node].depth + 1);

	for (const struct path *path = &paths->nodes[node]; path->depth;
	     path = &paths->nodes[path->parent])
		names[path->depth - 1] = path->site->name->text;
	return names;
}

char *path_text(const struct paths *paths, uint32_t node)
{
	uint32_t depth = paths->nodes[node].depth;
	bool has_gap = depth > TEXT_NAMES_FIRST + 1 + TEXT_NAMES_LAST;
	GString *text = g_string_new(depth ? "" : "(no span)");

	for (const struct path *path = &paths->nodes[node]; path->depth;
	     path = &paths->nodes[path->parent]) {
		bool in_gap = has_gap && path->depth > TEXT_NAMES_FIRST &&
			      path->depth + TEXT_NAMES_LAST <= depth;

		if (in_gap && path->depth > TEXT_NAMES_FIRST + 1)
			continue;
		g_autofree char *name =
			in_gap ? g_strdup(ELLIPSIS)
			       : name_in_path(path->site->name, path->depth == depth);

		g_string_prepend(g_string_prepend(text, path->depth < depth ? " > " : ""), name);
	}
	return g_string_free(text, false);
}
