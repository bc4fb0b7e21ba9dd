// rectrace tree: the merged call tree.
#include "cli/reading.h"
#include "cmd/tree_calls.h"
#include "cmd/tree_json.h"
#include "model/inverted.h"
#include "query/extent.h"
#include "query/span_id.h"
#include "read/shorten.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"
#include "render/split.h"

#define ROWS_DEFAULT 40
#define ROWS_MIN 16
#define ROWS_RESERVED 8 // for the heading, the footer and the prompt
#define BAR_WIDTH 8
#define ROOMY_DEPTH 12 // deeper trees are drawn with narrower branches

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

struct glyphs {
	const char *branch, *last_branch, *trunk, *twig, *loop, *arrow;
	const char *eighths[8]; // of a cell of the bar
};

static const struct glyphs unicode_glyphs = {
	"├", "└", "│", "─", "↻", "→", { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
};

static const struct glyphs ascii_glyphs = {
	"|", "`", "|", "-", "^", "->", { ".", ".", ".", ".", "#", "#", "#", "#" },
};

struct drawing {
	const struct query *query;
	const struct paths *paths;
	struct out *out;
	struct labels *labels;
	const struct glyphs *glyphs;
	uint32_t *hidden; // by node: how many of its children are not shown
	int time_width, calls_width;
	int task_width; // of RUNNING and SUSPENDED, or 0 if nothing was suspended
	bool roomy, has_loops, has_arrows;
	bool continues[INDENT_LEVELS_MAX + 1]; // by depth: a sibling follows further down
};

static const struct path *parent_of(const struct paths *paths, const struct path *path)
{
	return &paths->nodes[path->parent];
}

// Red where a fifth of all the time is spent, and dim where next to none is.
static enum style heat(const struct drawing *drawing, uint64_t time, enum style ordinary)
{
	uint64_t whole = path_cost(drawing->paths, &drawing->paths->nodes[PATH_ROOT]);

	if (time > whole / 5)
		return STYLE_RED;
	if (time > whole / 20)
		return STYLE_YELLOW;
	return time > whole / 200 ? ordinary : STYLE_DIM;
}

static void put_bar(const struct drawing *drawing, uint64_t part, uint64_t whole)
{
	unsigned left = whole ? (unsigned)((double)part / (double)whole * 8 * BAR_WIDTH + 0.5) : 0;

	out_style(drawing->out, heat(drawing, part, STYLE_CYAN));
	for (unsigned cell = 0; cell < BAR_WIDTH; cell++) {
		unsigned filled = MIN(left, 8);

		out_string(drawing->out, filled ? drawing->glyphs->eighths[filled - 1] : " ");
		left -= filled;
	}
	out_style(drawing->out, STYLE_PLAIN);
}

static struct human human_calls(const struct paths *paths, const struct path *path)
{
	return human_printf("%s%s", path_callee(paths, path)->muted ? ">=" : "",
			    human_count(path->calls).text);
}

// Returns the columns used.
static size_t put_figures(const struct drawing *drawing, const struct path *path)
{
	bool logical = drawing->query->run->logical,
	     back_edge = path_is_back_edge(drawing->paths, path);
	uint64_t whole = path_cost(drawing->paths, parent_of(drawing->paths, path));
	// A long span has its true split, and the short ones in it may have missed an absence.
	uint64_t cost = min_u64(path_cost(drawing->paths, path),
				drawing->paths->by_cpu ? whole : UINT64_MAX);
	struct out *out = drawing->out;

	out_printf(out, "%*s", drawing->time_width, human_time(path->times.total, logical).text);
	out_styled(out, heat(drawing, path_self_cost(drawing->paths, path), STYLE_PLAIN), "  %*s",
		   drawing->time_width,
		   back_edge ? "-" : human_time(path->times.self, logical).text);
	if (drawing->task_width)
		out_printf(out, "%*s%*s", drawing->task_width,
			   human_time(times_running(path->times), logical).text,
			   drawing->task_width,
			   path->times.suspended ? human_time(path->times.suspended, logical).text
						 : "-");
	out_string(out, "  ");

	size_t split_width = put_split_cells(out, drawing->query->run, path->times);

	out_printf(out, "%*s  %5s ", drawing->calls_width, human_calls(drawing->paths, path).text,
		   path->handed ? "-" : human_share(cost, whole).text);
	put_bar(drawing, path->handed ? 0 : cost, whole);
	out_string(out, "  ");
	return (size_t)(2 * (drawing->time_width + drawing->task_width) + drawing->calls_width) +
	       split_width + BAR_WIDTH + strlen("      99.9%   ");
}

// Returns the columns used.
static size_t put_branches(struct drawing *drawing, const struct path *path)
{
	const struct glyphs *glyphs = drawing->glyphs;
	uint32_t levels = MIN(path->depth, INDENT_LEVELS_MAX);
	struct out *out = drawing->out;

	drawing->continues[levels] = path->next_sibling;
	out_style(out, STYLE_DIM);
	for (uint32_t level = 2; level < levels; level++) {
		out_string(out, drawing->continues[level] ? glyphs->trunk : " ");
		out_spaces(out, 1 + drawing->roomy);
	}
	if (levels > 1)
		out_printf(out, "%s%s ", path->next_sibling ? glyphs->branch : glyphs->last_branch,
			   drawing->roomy ? glyphs->twig : "");
	if (path->depth > levels)
		out_printf(out, "[%u] ", path->depth);
	out_style(out, STYLE_PLAIN);
	return (size_t)(levels - 1) * (2 + drawing->roomy);
}

// That a window cuts spans is no news to one who asked for it. That an attach does may be.
static uint32_t unremarkable_flags(const struct run *run)
{
	const struct trace *first = run->traces->pdata[0];

	return FRAME_LATER | FRAME_INHERITED | (first->info.attached ? 0 : FRAME_EARLIER);
}

static void put_remarks(const struct drawing *drawing, const struct path *path, struct out *out)
{
	const struct query *query = drawing->query;
	const struct name *name = path->site->name;
	uint32_t hidden = drawing->hidden[path - drawing->paths->nodes];
	uint32_t flags = path_shown_flags(drawing->paths, path) & ~unremarkable_flags(query->run);

	if (path->deepest > 1 && !path_is_back_edge(drawing->paths, path))
		out_styled(out, STYLE_CYAN, "  (recursive, %s deep)",
			   human_count(path->deepest).text);
	if (path->inherited)
		out_styled(out, STYLE_YELLOW, "  (%s inherited)",
			   human_count(path->inherited).text);
	if (path->unwound && path->unwound < path->calls) {
		out_styled(out, STYLE_YELLOW, "  (%s unwound)", human_count(path->unwound).text);
		flags &= ~(uint32_t)FRAME_UNWOUND;
	}
	put_frame_note(out, flags);
	if (path->errors)
		out_styled(out, STYLE_RED, "  (%s failed)", human_count(path->errors).text);
	if (path->color) {
		out_spaces(out, 2);
		out_color(out, path->color);
	}
	if (name->muted)
		out_styled(out, STYLE_YELLOW, "  (muted)");
	if (hidden)
		out_styled(out, STYLE_DIM, "  +%s hidden", human_count(hidden).text);
	else if (path_is_cut(drawing->paths, path))
		out_styled(out, STYLE_DIM, "  (cut)");
}

// The name leaves room for the remarks, if the row then fits. The caller frees it.
static char *fit_name(const struct drawing *drawing, const struct path *path, size_t used)
{
	const struct name *name = path->site->name;

	if (show_all || !drawing->out->columns)
		return name_fit(name, SIZE_MAX);

	g_autoptr(out_t) remarks = out_open_counter();

	put_remarks(drawing, path, remarks);

	size_t room = out_columns_left(drawing->out, used + out_size(remarks));
	g_autofree char *text = name_fit(name, room);

	return text_columns(text) <= room ? g_steal_pointer(&text)
					  : name_fit(name, out_columns_left(drawing->out, used));
}

static void put_row(struct drawing *drawing, const struct path *path)
{
	const struct query *query = drawing->query;
	struct out *out = drawing->out;
	size_t used = put_figures(drawing, path);

	used += put_branches(drawing, path);
	if (path->handed) {
		out_styled(out, STYLE_CYAN, "%s ", drawing->glyphs->arrow);
		used += text_columns(drawing->glyphs->arrow) + 1;
		drawing->has_arrows = true;
	}
	if (path_is_back_edge(drawing->paths, path)) {
		g_autofree char *text =
			fit_name(drawing, path, used + text_columns(drawing->glyphs->loop) + 1);

		out_styled(out, STYLE_CYAN, "%s %s", drawing->glyphs->loop, text);
		drawing->has_loops = true;
	} else {
		g_autofree char *text = fit_name(drawing, path, used);
		bool hot = (!inverted || path->depth == 1) &&
			   heat(drawing, path_self_cost(drawing->paths, path), STYLE_PLAIN) ==
				   STYLE_RED;

		out_styled(out, hot ? STYLE_BOLD : STYLE_PLAIN, "%s", text);
	}
	put_remarks(drawing, path, out);
	put_origin(out, drawing->labels, path->site, query->source, false);
	if (path_call(drawing->paths, path))
		put_origin(out, drawing->labels, path_call(drawing->paths, path), false,
			   query->callers);
	out_char(out, '\n');
}

static unsigned rows_shown(const struct out *out, unsigned all)
{
	unsigned screenful = MAX(out->rows, ROWS_MIN + ROWS_RESERVED) - ROWS_RESERVED;

	return show_all ? all : MIN(all, out->rows ? screenful : ROWS_DEFAULT);
}

static void measure(struct drawing *drawing, const GArray *order)
{
	bool logical = drawing->query->run->logical;
	size_t time = strlen("TOTAL"), calls = strlen("CALLS");

	drawing->roomy = true;
	for (unsigned i = 0; i < order->len; i++) {
		const struct path *path = &drawing->paths->nodes[g_array_index(order, uint32_t, i)];

		time = max_u64(time, human_time(path->times.total, logical).size);
		time = max_u64(time, human_time(path->times.self, logical).size);
		calls = max_u64(calls, human_calls(drawing->paths, path).size);
		if (path->times.suspended)
			drawing->task_width = (int)strlen("  SUSPENDED");
		drawing->roomy &= path->depth <= ROOMY_DEPTH;
	}
	drawing->time_width = (int)time;
	drawing->calls_width = (int)calls;
}

static bool may_show(const struct query *query, const struct thread *thread)
{
	GArray *const *spans = query->selection.spans;

	return query_has_thread(query, thread) &&
	       (!spans || query->by_link || spans[thread->index]);
}

static void put_footer(const struct drawing *drawing, unsigned hidden, uint64_t hidden_cost)
{
	const struct path *root = &drawing->paths->nodes[PATH_ROOT];
	const struct run *run = drawing->query->run;
	struct out *out = drawing->out;
	g_autoptr(GPtrArray) threads = g_ptr_array_new();

	EACH_POINTER (struct thread, thread, run->threads)
		if (may_show(drawing->query, thread))
			g_ptr_array_add(threads, thread);
	out_style(out, STYLE_DIM);
	out_printf(out, "\n%s in %s, summed over %s%s.\n",
		   human_duration(root->times.total, run->logical).text,
		   human_amount(root->calls, "call").text, human_threads(threads).text,
		   selection_has_window(&drawing->query->selection) ? ", within the window" : "");
	if (inverted)
		out_string(
			out,
			"A caller's row has the calls and times of the name at the top that came "
			"through it.\n");
	if (drawing->paths->by_cpu)
		out_printf(out,
			   "Order and shares go by %sCPU, %s in all; --sort total goes by TOTAL.\n",
			   drawing->paths->by_self ? "SELF's " : "",
			   human_duration(times_cpu(root->times), false).text);
	else if (drawing->paths->by_self)
		out_string(out, "Order and shares go by SELF; --sort total goes by TOTAL.\n");
	if (drawing->has_loops)
		out_printf(out, "%s calls back into a row above, which counts what it does.\n",
			   drawing->glyphs->loop);
	if (drawing->has_arrows)
		out_printf(
			out,
			"%s was handed over by the row above it, whose time does not include it.\n",
			drawing->glyphs->arrow);
	if (!by_link && !inverted && !quiet &&
	    drawing->query->walker.anomalies.marks_seen & mark_bit(MARK_LINK_MADE))
		out_string(
			out,
			"Work was handed over: --logical shows it under the span that did so.\n");
	if (hidden)
		out_printf(out, "%s%s hidden, none over %s: see --all, or --focus NAME.\n",
			   inverted ? "At least " : "", human_amount(hidden, "call path").text,
			   human_duration(hidden_cost, run->logical).text);
	out_style(out, STYLE_PLAIN);
	put_probes_taken_off(out, drawing->query);
	if (run_sample_rate(run) != 1)
		put_extent(out, drawing->query, "");
}

static void draw_tree(const struct query *query, struct paths *paths, GArray *order,
		      struct out *out)
{
	g_autoptr(labels_t) labels = labels_create(query->run, ESCAPE_TERMINAL);
	uint32_t *hidden_children = g_new0(uint32_t, paths->count);
	struct drawing drawing = {
		query,          paths, out, labels, out->unicode ? &unicode_glyphs : &ascii_glyphs,
		hidden_children
	};
	unsigned shown = rows_shown(out, order->len), hidden = order->len - shown;
	uint64_t hidden_cost = 0;

	for (unsigned i = shown; i < order->len; i++) {
		const struct path *path = &paths->nodes[g_array_index(order, uint32_t, i)];

		hidden_children[path->parent]++;
		hidden_cost = max_u64(hidden_cost, path_cost(paths, path));
	}
	g_array_set_size(order, shown);
	paths_build_tree(paths, order);
	measure(&drawing, order);
	out_styled(out, STYLE_BOLD, "%*s  %*s", drawing.time_width, "TOTAL", drawing.time_width,
		   "SELF");
	if (drawing.task_width)
		out_styled(out, STYLE_BOLD, "%*s%*s", drawing.task_width, "RUNNING",
			   drawing.task_width, "SUSPENDED");
	if (query->run->sched)
		out_string(out, "  ");
	put_split_titles(out, query->run);
	out_safe_styled(out, STYLE_BOLD, "%s%*s  %-*s  NAME\n", query->run->sched ? "" : "  ",
			drawing.calls_width, "CALLS", (int)strlen("99.9% ") + BAR_WIDTH,
			"OF PARENT");
	for (const struct path *path = paths->nodes; (path = path_next(paths, path));)
		put_row(&drawing, path);
	put_footer(&drawing, hidden, hidden_cost);
	g_free(hidden_children);
}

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

	out_safe(out, "%s %s in ", instance->frame.site->name->shown,
		 span_id_text(instance->thread, instance->frame.id).text);
	put_thread_title(out, instance->thread);
	if (date)
		out_printf(out, " at %s", date);
	out_printf(out, "%s%s\n\n", *details ? ": " : "", details);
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
		.rows = as_json || show_all ? 0 : rows_shown(out, UINT32_MAX),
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
		draw_tree(query, paths, order, out);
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
