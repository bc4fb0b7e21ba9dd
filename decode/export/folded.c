// Folded stacks, as flame graph tools read them: "a;b;c WEIGHT", a line for each call path.
#include "export/export.h"
#include "model/paths.h"
#include "render/labels.h"

static void append_frame(GString *stack, const struct query *query, struct labels *labels,
			 const struct path *path)
{
	const struct name *name = path->site->name;

	if (stack->len)
		g_string_append_c(stack, ';');
	g_string_append(stack, label_name(labels, name).data);
	if (path_estimates(path) && export_weight != WEIGHT_CALLS)
		g_string_append_printf(stack, " (%s)",
				       frame_flags_join(path_estimates(path), "").text);
	if (query->source && name->file)
		g_string_append_printf(stack, " (%s)", label_source(labels, name).data);
}

static enum status folded_write(struct query *query, struct out *out)
{
	struct paths *paths = export_paths(query);
	g_autoptr(GArray) order = paths_by_cost(paths);
	g_autoptr(labels_t) labels = labels_create(query->run, ESCAPE_FOLDED);
	g_autoptr(GString) stack = g_string_new(NULL);
	size_t *sizes = g_new0(size_t, paths->count); // of each node's stack

	paths_build_tree(paths, order);
	for (const struct path *path = paths->nodes; (path = path_next(paths, path));) {
		uint64_t value =
			export_weight == WEIGHT_CALLS ? path->calls : path_self_cost(paths, path);

		g_string_truncate(stack, sizes[path->parent]);
		append_frame(stack, query, labels, path);
		sizes[path - paths->nodes] = stack->len;
		if (!value || path_is_back_edge(paths, path))
			continue;
		out_bytes(out, stack->str, stack->len);
		out_char(out, ' ');
		out_uint(out, value);
		out_char(out, '\n');
	}
	g_free(sizes);
	return STATUS_DONE;
}

EXPORT_FORMAT(folded, .suffixes = SUFFIXES(".folded", ".collapsed"), .flags = weight_flags,
	      .write = folded_write);
