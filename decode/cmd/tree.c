// rectrace tree: the merged call tree.
#include "cli/reading.h"
#include "cmd/tree_calls.h"
#include "cmd/tree_draw.h"
#include "cmd/tree_json.h"
#include "model/inverted.h"
#include "query/span_id.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"

enum {
	SORT_AUTO,
	SORT_TOTAL,
	SORT_CPU,
	SORT_SELF,
};

static int sort_key;
static bool list_calls, list_lines, as_json, show_all, by_link, inverted, with_starts;

static const struct flag tree_flags[] = {
	{ "all", NULL, FLAG_SWITCH, &show_all, "Show every call path, not just a screenful" },
	{ "inverted", NULL, FLAG_SWITCH, &inverted,
	  "Put callers under their callee; with --focus NAME, show who calls NAME" },
	{ "calls", NULL, FLAG_SWITCH, &list_calls, "List each call in order, thread by thread" },
	{ "start-times", NULL, FLAG_SWITCH, &with_starts,
	  "List the calls with when each began, as --from, --to and --at take it" },
	{ "lines", NULL, FLAG_SWITCH, &list_lines,
	  "List the calls and the lines that they ran; needs `rectrace cc --lines`" },
	{ "logical", NULL, FLAG_SWITCH, &by_link,
	  "Put tasks and linked work under the span that started them, whichever thread ran them" },
	{ "sort", "auto|total|cpu|self", FLAG_CHOICE, &sort_key,
	  "Rank by this time; auto is total, but cpu for a whole run with REC_SCHED, and "
	  "self for --inverted without --focus" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON, with every call path" },
	{ 0 },
};

// A name that calls itself directly needs no back edge, because its own row shows the recursion.
static void drop_direct_back_edges(const struct paths *paths, GArray *order)
{
	unsigned kept = 0;

	EACH_ELEMENT (const uint32_t, node, order)
		if (paths->nodes[*node].target != paths->nodes[*node].parent ||
		    paths->nodes[*node].handed)
			g_array_index(order, uint32_t, kept++) = *node;
	g_array_set_size(order, kept);
}

static bool selects_one_span(const struct query *query)
{
	uint64_t count = 0;

	for (unsigned i = 0; query->selection.spans && i < query->run->threads->len; i++)
		count += query->selection.spans[i] ? query->selection.spans[i]->len : 0;
	return count == 1;
}

static void put_instance(struct out *out, const struct instance *instance)
{
	g_autofree char *date = instance_date(instance), *details = instance_details(instance);
	bool logical = instance->thread->trace->run->logical;

	out_safe(out, "%s %s in ", instance->frame.site->name->shown,
		 span_id_text(instance->thread, instance->frame.id).text);
	put_thread_title(out, instance->thread);
	if (date)
		out_printf(out, " at %s", date);
	out_printf(out, "%s%s\n", *details ? ": " : "", details);
	if (instance->held < instance_duration(instance))
		out_printf(out, "Of its %s, the trace holds only the last %s.\n",
			   human_duration(instance_duration(instance), logical).text,
			   human_duration(instance->held, logical).text);
	out_char(out, '\n');
}

static void check_flags(const struct query *query)
{
	bool lists = list_calls || list_lines || with_starts;

	if (sort_key == SORT_CPU)
		query_require_sched(query, "--sort cpu");
	if (sort_key == SORT_SELF && !inverted)
		fail("--sort self goes only with --inverted");
	if (inverted && (lists || by_link))
		fail("--inverted merges calls by their stacks, so it takes no --calls, "
		     "--start-times, "
		     "--lines or --logical");
	if (lists && query->selection.less_probes)
		fail("--less-probes is for the merged tree, not for --calls or --lines");
}

// Return: the tree, and in *@order its nodes, which the caller frees.
static struct paths *create_tree(struct query *query, const struct out *out, GArray **order)
{
	const struct inverted_options options = {
		.by_cpu = sort_key == SORT_CPU ||
			  (sort_key == SORT_AUTO && query->run->sched && !query->selection.spans),
		.by_self =
			sort_key == SORT_SELF || (sort_key == SORT_AUTO && !query->selection.focus),
		.rows = as_json || show_all ? 0 : tree_screenful(out),
	};

	if (inverted) {
		struct inverted *tree = OR_FAIL(inverted_create, query, &options);

		*order = g_array_ref(tree->order);
		return &tree->paths;
	}
	struct paths *paths = OR_FAIL(paths_create_tree, query);

	paths->by_cpu = options.by_cpu;
	*order = paths_by_cost(paths);
	drop_direct_back_edges(paths, *order);
	return paths;
}

static enum status tree_run(char **operands)
{
	g_autoptr(query_t) query = query_open(operands);
	g_autoptr(out_t) out = out_open(NULL);

	query->by_link = by_link;
	check_flags(query);
	if (list_calls || list_lines || with_starts) {
		calls_print(query, out, (struct calls_options){ as_json, list_lines, with_starts });
		return STATUS_DONE;
	}
	struct instances *roots = selects_one_span(query) ? instances_create(query, NULL, 1) : NULL;
	const struct instance *only = roots && roots->count == 1 ? roots->longest->pdata[0] : NULL;
	g_autoptr(GArray) order = NULL;
	struct paths *paths = create_tree(query, out, &order);

	if (only && !as_json)
		put_instance(out, only);
	if (as_json)
		tree_write_json(query, paths, order, only, out);
	else if (order->len)
		tree_draw(query, paths, order, out, (struct tree_style){ show_all, inverted });
	return STATUS_DONE;
}

COMMAND(tree, .operands = "[TRACE...]", .summary = "Show the call tree, costliest first",
	.details = "Calls with the same path share a row, whichever thread made them. A recursive "
		   "call is folded into the outermost call of its name.",
	.flags = FLAG_TABLES(tree_flags, QUERY_FLAGS, caller_flags, probe_flags),
	.examples = EXAMPLES({ "tree", "See where the time went in ./trace.rtrace." },
			     { "tree --focus parse --hide 'log_*/**'",
			       "Zoom in on parse, without its logging." },
			     { "tree --inverted --focus malloc", "See who calls malloc." },
			     { "tree --logical --span 3:1207",
			       "Open one request, with the work that it handed to other threads." },
			     { "tree --calls --thread 2 --min 1ms",
			       "List one thread's long calls in order." }),
	.run = tree_run);
