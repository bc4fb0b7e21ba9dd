#include "read/family.h"

#include <stdlib.h>

#include "base/order.h"
#include "base/pairs.h"
#include "common/output/path.h"
#include "read/input.h"
#include "read/load.h"
#include "read/refuge.h"

// One folder's files are judged together.
struct search {
	struct run *run;
	GHashTable *roots;     // by the id of a run: the earliest of its traces that was named
	GPtrArray *candidates; // struct trace: files of those runs, each with `root` set
};

bool family_adopt(struct run *run, struct trace *trace)
{
	g_hash_table_add(run->files, (char *)trace->path);
	if (run_find_trace(run, trace->info.id)) {
		trace_destroy(trace);
		return false;
	}
	g_hash_table_insert(run->ids, &trace->info.id, trace);
	g_ptr_array_add(run->traces, trace);
	return true;
}

static struct search *search_create(struct run *run)
{
	struct search search = { run, g_hash_table_new(g_int64_hash, g_int64_equal),
				 g_ptr_array_new() };

	return g_memdup2(&search, sizeof(search));
}

static void search_destroy(void *data)
{
	struct search *search = data;

	g_hash_table_unref(search->roots);
	g_ptr_array_unref(search->candidates);
	g_free(search);
}

static void search_add_root(struct search *search, struct trace *root)
{
	const struct trace *other = g_hash_table_lookup(search->roots, &root->info.run);

	if (!other || root->info.start_ns < other->info.start_ns)
		g_hash_table_insert(search->roots, &root->info.run, root);
}

static bool is_named_after(const struct trace *root, const char *path)
{
	return output_path_names_descendant(file_name(root->home), file_name(path));
}

// Takes over @fd. Return: false with @error if it is no trace.
static bool consider(struct search *search, const char *path, int fd, GError **error)
{
	struct trace *trace = fd < 0 ? NULL : trace_create(search->run, path, fd, error);

	if (!trace)
		return false;
	g_hash_table_add(search->run->files, (char *)trace->path);
	trace->root = g_hash_table_lookup(search->roots, &trace->info.run);
	if (trace->root && !trace->is_snapshot)
		g_ptr_array_add(search->candidates, trace);
	else
		trace_destroy(trace);
	return true;
}

static void warn_of_left_out(struct run *run, const GError *error)
{
	run_warn(run, "a file that may belong to this run is left out: %s", error->message);
}

// Parents come before their children. Of two copies, the one that is named after the root wins.
static int by_start(const void *a, const void *b)
{
	const struct trace *left = *(struct trace *const *)a, *right = *(struct trace *const *)b;

	return compare_u64(left->info.start_ns, right->info.start_ns)
		       ?: is_named_after(right->root, right->path) -
					  is_named_after(left->root, left->path)
				  ?: strcmp(left->path, right->path);
}

// The programs that a script starts have no recorded parent. The first stands for them all.
static bool is_descendant(const struct run *run, struct trace *trace)
{
	const struct trace *parent = run_find_trace(run, trace->info.parent);
	struct trace *root = trace->root;

	root->is_first &= trace->info.start_ns >= root->info.start_ns;
	if (parent)
		trace->root = parent->root;
	return parent ||
	       (!trace->in_refuge && (root->is_first || is_named_after(root, trace->path)));
}

static void adopt_candidates(struct search *search)
{
	g_ptr_array_sort(search->candidates, by_start);
	EACH_POINTER (struct trace, trace, search->candidates) {
		if (is_descendant(search->run, trace))
			family_adopt(search->run, trace);
		else
			trace_destroy(trace);
	}
}

static gboolean names_descendant(G_GNUC_UNUSED void *id, void *root, void *path)
{
	return is_named_after(root, path);
}

static void search_folder(void *folder, void *data, G_GNUC_UNUSED void *unused)
{
	g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);
	g_autofree char *real = realpath(folder, NULL);
	bool is_refuge = !g_strcmp0(real, REFUGE_FOLDER);
	struct search *search = data;

	for (const char *name; list && (name = g_dir_read_name(list));) {
		// The folder may be the refuge, whose files have stricter rules.
		if (!g_str_has_suffix(name, TRACE_SUFFIX) || rotated_number(name) ||
		    (is_refuge && g_str_has_prefix(name, REFUGE_PREFIX)))
			continue;
		g_autofree char *path =
			strcmp(folder, ".") ? g_build_filename(folder, name, NULL) : g_strdup(name);
		g_autoptr(GError) error = NULL;

		if (!g_hash_table_contains(search->run->files, path) &&
		    g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
		    !consider(search, path, input_open(path, &error), &error) &&
		    g_hash_table_find(search->roots, names_descendant, path))
			warn_of_left_out(search->run, error);
	}
	adopt_candidates(search);
}

static void search_refuge(struct search *search)
{
	g_autoptr(GPtrArray) paths = refuge_list();

	EACH_POINTER (const char, path, paths) {
		uint64_t id = refuge_run(path, NULL);
		const struct trace *root = g_hash_table_lookup(search->roots, &id);
		g_autoptr(GError) error = NULL;

		if (root && !rotated_number(path) &&
		    !g_hash_table_contains(search->run->files, path) &&
		    !consider(search, path, refuge_open(path, root->owner, &error), &error))
			warn_of_left_out(search->run, error);
	}
	EACH_POINTER (struct trace, trace, search->candidates)
		trace->in_refuge = true;
	adopt_candidates(search);
}

void family_find(struct run *run)
{
	g_autoptr(GHashTable) folders = text_table_create(search_destroy);
	struct search *refuge = search_create(run);

	EACH_POINTER (struct trace, root, run->roots) {
		if (!root->home || root->is_snapshot || root->is_excerpt)
			continue;
		g_autofree char *folder = g_path_get_dirname(root->home);

		if (!g_hash_table_contains(folders, folder))
			g_hash_table_insert(folders, g_strdup(folder), search_create(run));
		search_add_root(g_hash_table_lookup(folders, folder), root);
		search_add_root(refuge, root);
	}
	g_hash_table_foreach(folders, search_folder, NULL);
	search_refuge(refuge);
	search_destroy(refuge);
}

static int by_error_and_pid(const void *a, const void *b)
{
	const struct child_entry *left = a, *right = b;

	return compare_u64(left->error, right->error) ?: compare_u64(left->pid, right->pid);
}

// Return: whether the pair is new to @set.
static bool add_pair(GHashTable *set, uint64_t id, uint64_t pid)
{
	return !pairs_find(set, id, pid) && pairs_get(set, id, pid, sizeof(struct pair));
}

void family_list_absent(struct run *run)
{
	g_autoptr(GHashTable) listed = pairs_create(g_free), by_parent = pairs_create(g_free);

	g_array_set_size(run->absent, 0);
	// Any process of the run may have removed one, and that is the last word on it.
	EACH_POINTER (const struct trace, trace, run->traces)
		EACH_ELEMENT (const struct child_entry, child, trace->children)
			if (child->error == CHILD_REMOVED && !trace->is_excerpt &&
			    !run_find_trace(run, child->id) &&
			    add_pair(listed, child->id, child->pid))
				g_array_append_vals(run->absent, child, 1);
	EACH_POINTER (const struct trace, trace, run->traces) {
		add_pair(by_parent, trace->info.parent, trace->info.pid);
		EACH_ELEMENT (const struct child_entry, child, trace->children) {
			if (!run_find_trace(run, child->id) && !(child->id && trace->is_excerpt) &&
			    add_pair(listed, child->id, child->pid))
				g_array_append_vals(run->absent, child, 1);
			if (child->pid == trace->info.pid)
				add_pair(by_parent, trace->info.id, child->pid);
		}
	}
	// Only attach, or a next image that records, can have given a trace this ending.
	EACH_POINTER (const struct trace, trace, run->traces) {
		struct child_entry next = { 0, trace->info.pid,
					    trace->info.attached ? CHILD_EXECUTED_ATTACHED : 0 };

		if (trace->ending.kind == ENDING_EXECUTED &&
		    !pairs_find(by_parent, trace->info.id, trace->info.pid))
			g_array_append_val(run->absent, next);
	}
	g_array_sort(run->absent, by_error_and_pid);
	run->is_whole = !run->absent->len;
	EACH_POINTER (const struct trace, trace, run->traces)
		run->is_whole &= trace_is_whole(trace) && !trace->ending.omitted[OMITTED_CHILDREN];
}
