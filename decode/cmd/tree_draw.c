#include "cmd/tree_draw.h"

#include "cmd/tree_calls.h"
#include "query/extent.h"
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
#define LEVELS_MIN 4   // of indentation, however narrow the terminal
#define WRAPPING_ONE_IN 10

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
	struct tree_style style;
	uint32_t levels; // that are indented
	bool has_bar, has_split;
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

static void put_bar(const struct drawing *drawing, uint64_t part, uint64_t whole, struct out *out)
{
	unsigned left = whole ? (unsigned)((double)part / (double)whole * 8 * BAR_WIDTH + 0.5) : 0;

	out_style(out, heat(drawing, part, STYLE_CYAN));
	for (unsigned cell = 0; cell < BAR_WIDTH; cell++) {
		unsigned filled = MIN(left, 8);

		out_string(out, filled ? drawing->glyphs->eighths[filled - 1] : " ");
		left -= filled;
	}
	out_style(out, STYLE_PLAIN);
	out_char(out, ' ');
}

static struct human human_calls(const struct paths *paths, const struct path *path)
{
	return human_printf("%s%s", path_callee(paths, path)->muted ? ">=" : "",
			    human_count(path->calls).text);
}

// Returns the columns used.
static size_t put_figures(const struct drawing *drawing, const struct path *path, struct out *out)
{
	bool logical = drawing->query->run->logical,
	     back_edge = path_is_back_edge(drawing->paths, path);
	uint64_t whole = path_cost(drawing->paths, parent_of(drawing->paths, path));
	// A long span has its true split, and the short ones in it may have missed an absence.
	uint64_t cost = min_u64(path_cost(drawing->paths, path),
				drawing->paths->by_cpu ? whole : UINT64_MAX);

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

	size_t split_width =
		drawing->has_split ? put_split_cells(out, drawing->query->run, path->times) : 0;

	out_printf(out, "%*s  %5s ", drawing->calls_width, human_calls(drawing->paths, path).text,
		   path->handed ? "-" : human_share(cost, whole).text);
	if (drawing->has_bar)
		put_bar(drawing, path->handed ? 0 : cost, whole, out);
	out_char(out, ' ');
	return (size_t)(2 * (drawing->time_width + drawing->task_width) + drawing->calls_width) +
	       split_width + (drawing->has_bar ? BAR_WIDTH + 1 : 0) + strlen("      99.9%  ");
}

// Returns the columns used.
static size_t put_branches(struct drawing *drawing, const struct path *path, struct out *out)
{
	const struct glyphs *glyphs = drawing->glyphs;
	uint32_t levels = MIN(path->depth, drawing->levels);
	struct human depth =
		path->depth > levels ? human_printf("[%u] ", path->depth) : (struct human){ 0 };

	drawing->continues[levels] = path->next_sibling;
	out_style(out, STYLE_DIM);
	for (uint32_t level = 2; level < levels; level++) {
		out_string(out, drawing->continues[level] ? glyphs->trunk : " ");
		out_spaces(out, 1 + drawing->roomy);
	}
	if (levels > 1)
		out_printf(out, "%s%s ", path->next_sibling ? glyphs->branch : glyphs->last_branch,
			   drawing->roomy ? glyphs->twig : "");
	out_string(out, depth.text);
	out_style(out, STYLE_PLAIN);
	return (size_t)(levels - 1) * (2 + drawing->roomy) + depth.size;
}

// That a window cuts spans is no news to one who asked for it. That anything else does may be.
static uint32_t unremarkable_flags(const struct query *query)
{
	uint64_t from = query->selection.from;
	bool is_news = !from;

	for (unsigned i = 0; !is_news && i < query->run->traces->len; i++) {
		const struct trace *trace = query->run->traces->pdata[i];

		is_news = trace->info.attached || trace->forgotten_until > from;
	}
	return FRAME_LATER | FRAME_INHERITED | (is_news ? 0 : FRAME_EARLIER);
}

static void put_remarks(const struct drawing *drawing, const struct path *path, bool terse,
			struct out *out)
{
	const struct query *query = drawing->query;
	const struct name *name = path->site->name;
	uint32_t hidden = drawing->hidden[path - drawing->paths->nodes];
	uint32_t flags = path_shown_flags(drawing->paths, path) & ~unremarkable_flags(query);

	if (path->deepest > 1 && !path_is_back_edge(drawing->paths, path))
		out_styled(out, STYLE_CYAN, "  (%s%s deep)", terse ? "" : "recursive, ",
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
		out_styled(out, STYLE_DIM, "  +%s%s", human_count(hidden).text,
			   terse ? "" : " hidden");
	else if (path_is_cut(drawing->paths, path))
		out_styled(out, STYLE_DIM, "  (cut)");
}

static size_t remarks_width(const struct drawing *drawing, const struct path *path, bool terse)
{
	g_autoptr(out_t) counter = out_open_counter();

	put_remarks(drawing, path, terse, counter);
	return out_size(counter);
}

// The name leaves room for the remarks, if the row then fits, and they are made @terse before it
// is shortened. The caller frees it.
static char *fit_name(const struct drawing *drawing, const struct path *path, size_t used,
		      bool *terse)
{
	const struct name *name = path->site->name;

	if (drawing->style.all || !drawing->out->columns)
		return name_fit(name, SIZE_MAX);
	*terse = used + text_columns(name->shown) + remarks_width(drawing, path, false) >
		 drawing->out->columns;

	size_t room = out_columns_left(drawing->out, used + remarks_width(drawing, path, *terse));
	g_autofree char *text = name_fit(name, room);

	return text_columns(text) <= room ? g_steal_pointer(&text)
					  : name_fit(name, out_columns_left(drawing->out, used));
}

static void put_row(struct drawing *drawing, const struct path *path)
{
	const struct query *query = drawing->query;
	struct out *out = drawing->out;
	size_t used = put_figures(drawing, path, out);
	bool terse = false;

	used += put_branches(drawing, path, out);
	if (path->handed) {
		out_styled(out, STYLE_CYAN, "%s ", drawing->glyphs->arrow);
		used += text_columns(drawing->glyphs->arrow) + 1;
		drawing->has_arrows = true;
	}
	if (path_is_back_edge(drawing->paths, path)) {
		g_autofree char *text = fit_name(
			drawing, path, used + text_columns(drawing->glyphs->loop) + 1, &terse);

		out_styled(out, STYLE_CYAN, "%s %s", drawing->glyphs->loop, text);
		drawing->has_loops = true;
	} else {
		g_autofree char *text = fit_name(drawing, path, used, &terse);
		bool hot = (!drawing->style.inverted || path->depth == 1) &&
			   heat(drawing, path_self_cost(drawing->paths, path), STYLE_PLAIN) ==
				   STYLE_RED;

		out_styled(out, hot ? STYLE_BOLD : STYLE_PLAIN, "%s", text);
	}
	put_remarks(drawing, path, terse, out);
	put_origin(out, drawing->labels, path->site, query->source, false);
	if (path_call(drawing->paths, path))
		put_origin(out, drawing->labels, path_call(drawing->paths, path), false,
			   query->callers);
	out_char(out, '\n');
}

unsigned tree_screenful(const struct out *out)
{
	return out->rows ? MAX(out->rows, ROWS_MIN + ROWS_RESERVED) - ROWS_RESERVED : ROWS_DEFAULT;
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

// Whether the rows fit the terminal: as they are or, if @squeezed, with short names and remarks.
// Then the remarks of a few may wrap, and a name that is very long even so does not count.
static bool rows_fit(struct drawing *drawing, const GArray *order, bool squeezed)
{
	g_autoptr(out_t) counter = out_open_counter();
	unsigned wrapping = 0;

	EACH_ELEMENT (const uint32_t, node, order) {
		const struct path *path = &drawing->paths->nodes[*node];
		size_t used = put_figures(drawing, path, counter) +
			      put_branches(drawing, path, counter) +
			      (path->handed ? text_columns(drawing->glyphs->arrow) + 1 : 0) +
			      (path_is_back_edge(drawing->paths, path) ? 2 : 0);
		size_t room = out_columns_left(drawing->out, used);
		size_t name = name_columns_wanted(path->site->name, squeezed);

		if (name > room)
			return false;
		wrapping += name + remarks_width(drawing, path, squeezed) > room;
	}
	return wrapping <= (squeezed ? order->len / WRAPPING_ONE_IN : 0);
}

// On a narrow terminal, what is least needed gives way to the names.
static void make_room(struct drawing *drawing, const GArray *order)
{
	drawing->has_bar = rows_fit(drawing, order, false);
	drawing->roomy = drawing->roomy && rows_fit(drawing, order, false);
	if (drawing->style.all || rows_fit(drawing, order, true))
		return;
	drawing->levels = LEVELS_MIN;
	drawing->has_split = rows_fit(drawing, order, true);
	for (drawing->levels = INDENT_LEVELS_MAX;
	     drawing->levels > LEVELS_MIN && !rows_fit(drawing, order, true);)
		drawing->levels--;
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
	if (drawing->style.inverted)
		out_string(out, "A caller's row has the top name's calls and times that came "
				"through it.\n");
	if (run->sched && !drawing->has_split)
		out_string(out,
			   "The split of TOTAL is left out; a wider terminal or a pipe has it.\n");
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
	if (!drawing->query->by_link && !drawing->style.inverted && !quiet &&
	    drawing->query->walker.anomalies.marks_seen & mark_bit(MARK_LINK_MADE))
		out_string(
			out,
			"Work was handed over: --logical shows it under the span that did so.\n");
	if (hidden)
		out_printf(out, "%s%s hidden, none over %s: see --all, or --focus NAME.\n",
			   drawing->style.inverted ? "At least " : "",
			   human_amount(hidden, "call path").text,
			   human_duration(hidden_cost, run->logical).text);
	out_style(out, STYLE_PLAIN);
	put_probes_taken_off(out, drawing->query);
	if (run_sample_rate(run) != 1)
		put_extent(out, drawing->query, "");
}

void tree_draw(const struct query *query, struct paths *paths, GArray *order, struct out *out,
	       struct tree_style style)
{
	g_autoptr(labels_t) labels = labels_create(query->run, ESCAPE_TERMINAL);
	uint32_t *hidden_children = g_new0(uint32_t, paths->count);
	struct drawing drawing = { query,
				   paths,
				   out,
				   labels,
				   out->unicode ? &unicode_glyphs : &ascii_glyphs,
				   hidden_children,
				   style,
				   INDENT_LEVELS_MAX,
				   .has_bar = true,
				   .has_split = true };
	unsigned shown = style.all ? order->len : MIN(order->len, tree_screenful(out));
	unsigned hidden = order->len - shown;
	uint64_t hidden_cost = 0;

	for (unsigned i = shown; i < order->len; i++) {
		const struct path *path = &paths->nodes[g_array_index(order, uint32_t, i)];

		hidden_children[path->parent]++;
		hidden_cost = max_u64(hidden_cost, path_cost(paths, path));
	}
	g_array_set_size(order, shown);
	paths_build_tree(paths, order);
	measure(&drawing, order);
	if (out->columns)
		make_room(&drawing, order);
	out_styled(out, STYLE_BOLD, "%*s  %*s", drawing.time_width, "TOTAL", drawing.time_width,
		   "SELF");
	if (drawing.task_width)
		out_styled(out, STYLE_BOLD, "%*s%*s", drawing.task_width, "RUNNING",
			   drawing.task_width, "SUSPENDED");
	out_string(out, "  ");
	if (drawing.has_split)
		put_split_titles(out, query->run);
	out_safe_styled(out, STYLE_BOLD, "%*s  %-*s  NAME\n", drawing.calls_width, "CALLS",
			drawing.has_bar ? (int)strlen("99.9% ") + BAR_WIDTH : 0,
			drawing.has_bar ? "OF PARENT" : "SHARE");
	for (const struct path *path = paths->nodes; (path = path_next(paths, path));)
		put_row(&drawing, path);
	put_footer(&drawing, hidden, hidden_cost);
	g_free(hidden_children);
}
