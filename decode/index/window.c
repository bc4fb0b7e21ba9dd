#include "index/window.h"

#include "base/order.h"

// A node no wider than this many grains is never opened, however coarse its summary had to be.
#define NARROW_GRAINS 8

struct drawing {
	struct window *window;
	struct grid *grid;
	struct walker *walker;
	GArray *cells;    // of one node
	GPtrArray *nodes; // that make up the window, in order of time
};

static bool is_fine_enough(const struct window *window, const struct node *node)
{
	// Of a later node only the calls that began before it matter, which have their own cells.
	// Of an earlier one only the counters' last values do.
	return node_is_ready(node) &&
	       (node->grain <= window->grain || node->from > window->to ||
		node->to < window->from || (node->to - node->from) / NARROW_GRAINS < window->grain);
}

// Return: the steps of the leaves that it would take decoding to draw.
static uint64_t choose(struct drawing *drawing, const struct node *node)
{
	const struct window *window = drawing->window;
	uint64_t steps = 0;

	while (node) {
		bool is_later = node->from > window->to, is_fine = is_fine_enough(window, node);
		bool matters =
			node_is_ready(node) ? node->reach <= window->to : node->to >= window->from;

		if (matters && !is_fine && node->children) {
			node = node->children;
			continue;
		}
		if (matters) {
			g_ptr_array_add(drawing->nodes, (void *)node);
			steps += is_later || is_fine ? 0 : node->steps;
		}
		node = node_after(node);
	}
	return steps;
}

static bool is_inside(const struct window *window, const struct cell *cell)
{
	return cell->end >= window->from && cell->start <= window->to;
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct cell *)a)->start, ((const struct cell *)b)->start);
}

// A call that has a cell of its own, or is the longest of its cell or of its site, can be shown.
static void draw_hits(struct drawing *drawing, const struct trace *trace)
{
	g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct cell));

	EACH_ELEMENT (const struct cell, cell, drawing->cells) {
		if ((cell->kind != CELL_CALLS && cell->kind != CELL_SITE) ||
		    !drawing->window->pattern->names[trace_site(trace, cell->site)->name->index])
			continue;

		struct cell hit = *cell;

		hit.kind = CELL_HITS;
		hit.row = hit.depth;
		hit.start = hit.begun;
		hit.end = hit.begun + hit.length;
		hit.count = 1;
		if (is_inside(drawing->window, &hit))
			g_array_append_val(hits, hit);
	}
	g_array_sort(hits, by_start);
	EACH_ELEMENT (const struct cell, hit, hits) {
		const GArray *rows = drawing->grid->open[CELL_HITS];

		if (hit->row >= rows->len ||
		    g_array_index(rows, struct cell, hit->row).id != hit->id)
			grid_add(drawing->grid, hit);
	}
}

static void draw_summary(struct drawing *drawing, const struct node *node)
{
	node_cells(node, drawing->cells, ~0u);
	EACH_ELEMENT (const struct cell, cell, drawing->cells)
		if (cell->kind < CELL_EARLIER)
			grid_add_within(drawing->grid, cell, drawing->window->from,
					drawing->window->to);
	if (drawing->window->pattern)
		draw_hits(drawing, node->thread->trace);
}

GArray *window_draw(struct window *window, struct grid *grid, struct walker *walker,
		    const struct node *root)
{
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();
	struct drawing drawing = { window, grid, walker, cells, nodes };
	bool decodes = choose(&drawing, root) <= window->budget;

	grid_init(grid, window->grain, 0);
	grid->end_row = window->end_row;
	window->is_coarse = false;
	window->unknown_until = 0;
	EACH_POINTER (const struct node, node, nodes) {
		bool is_later = node->from > window->to, is_fine = is_fine_enough(window, node);

		if (decodes && !is_later && !is_fine) {
			leaf_draw(grid, walker, node, window->from, window->to, window->pattern);
		} else if (node_is_ready(node)) {
			draw_summary(&drawing, node);
			window->is_coarse |= !is_fine;
		} else {
			window->unknown_until = node->to;
		}
	}
	return grid_finish(grid);
}
