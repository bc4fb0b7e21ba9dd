#include "cmd/tree_json.h"

#include "render/labels.h"
#include "render/results.h"
#include "render/split.h"

static void close_nodes(struct json *json, uint32_t count)
{
	while (count--)
		json_close_list(json);
}

static void write_marks(struct json *json, const struct path *path)
{
	if (path->times.suspended) {
		json_time(json, "running", times_running(path->times), true);
		json_time(json, "suspended", path->times.suspended, true);
	}
	if (path->handed)
		json_bool(json, "handed", true);
	if (path->errors)
		json_uint(json, "errors", path->errors);
	if (path->unwound)
		json_uint(json, "unwound", path->unwound);
	if (path->inherited)
		json_uint(json, "inherited", path->inherited);
	if (path->color)
		json_string(json, "color", human_printf("#%06x", path->color & ~PATH_COLORED).text);
}

void tree_write_json(const struct query *query, struct paths *paths, const GArray *order,
		     const struct instance *only, struct out *out)
{
	g_autoptr(labels_t) labels = labels_create(query->run, ESCAPE_JSON);
	struct json json = { out, query->run->logical };
	uint32_t depth = 0;

	paths_build_tree(paths, order);
	json_open(&json, NULL, '{');
	json_time(&json, "total", paths->nodes[PATH_ROOT].times.total, true);
	json_extent(&json, query);
	json_bool(&json, "less_probes", query->selection.less_probes);
	if (only)
		json_instance(&json, "selected", only);
	json_open(&json, "roots", '[');
	for (const struct path *path = paths->nodes; (path = path_next(paths, path));) {
		close_nodes(&json, depth + 1 - path->depth);
		depth = path->depth;
		json_open(&json, NULL, '{');
		json_escaped(&json, "name", label_name(labels, path->site->name));
		json_uint(&json, "calls", path->calls);
		json_time(&json, "total", path->times.total, true);
		json_time(&json, "self", path->times.self, true);
		if (path_is_back_edge(paths, path))
			json_bool(&json, "calls_back", true);
		else if (path->deepest > 1)
			json_uint(&json, "recursion", path->deepest);
		if (path_callee(paths, path)->muted)
			json_bool(&json, "muted", true);
		json_split(&json, query->run, path->times);
		write_marks(&json, path);
		json_origin(&json, labels, path->site, query->source, false);
		if (path_call(paths, path))
			json_origin(&json, labels, path_call(paths, path), false, query->callers);
		if (path_is_cut(paths, path))
			json_bool(&json, "cut", true);
		json_frame_flags(&json, path_shown_flags(paths, path));
		json_open(&json, "children", '[');
	}
	close_nodes(&json, depth + 1);
}
