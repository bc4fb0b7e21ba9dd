// What the timeline draws.
#include <inttypes.h>

#include "index/window.h"
#include "view/request.h"

#define LANES_MAX 256
#define ROWS_MAX 4096 // of all the lanes together
#define GRAINS_MAX 8192
#define CELLS_MAX (1u << 19)
#define MARKS_MAX 100
// A switch is recorded after it is over, so with REC_SCHED this many later events are read too.
#define EVENTS_AFTER (1u << 18)
// The steps that may be decoded for all the lanes: at first, and when the page asks again.
#define QUICK_STEPS (8u << 20)
#define FINE_STEPS (256u << 20)
// Whatever the budget, a close look is exact.
#define LANE_STEPS_LEAST (1u << 19)

struct lane {
	const struct thread *thread;
	uint64_t first_row, end_row;
};

static void put_number(struct out *out, uint64_t number)
{
	out_char(out, ',');
	out_uint(out, number);
}

static void put_calls(struct out *out, const struct cell *cell)
{
	const uint64_t numbers[] = { cell->row,
				     cell->site,
				     cell->id,
				     cell->start,
				     cell->end - cell->start,
				     cell->count,
				     cell->begun - cell->start,
				     cell->length,
				     cell->flags,
				     cell->color };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(out, numbers[i]);
}

static void put_marks(struct out *out, const struct trace *trace, const struct cell *cell)
{
	const struct mark_type *type = mark_type(&(struct mark){ cell->row });

	out_printf(out, ",[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",\"%s\"", cell->start,
		   cell->end - cell->start, cell->count, cell->length, type->marker.category);
	// A cell does not say whether its switches were by blocking or by preemption.
	page_item(out, cell->row == MARK_SWITCH
			       ? "off the core"
			       : type->marker.title ?: page_name(trace_site(trace, cell->site)->name));
	out_char(out, ']');
}

static void put_counter(struct out *out, const struct cell *cell)
{
	bool is_earlier = cell->kind == CELL_EARLIER;

	out_printf(out, ",[%u,%" PRIu64 ",%" PRIu64 ",%.17g,%.17g,%.17g]", cell->site,
		   is_earlier ? cell->end : cell->start, is_earlier ? 1 : cell->count, cell->low,
		   cell->high, cell->last);
}

static void put_sites(struct out *out, const struct trace *trace, const bool *used)
{
	out_string(out, ",\"sites\":[0");
	for (unsigned id = 0; id < trace->sites->len; id++) {
		if (!used[id])
			continue;

		const struct site *site = trace_site(trace, id);

		out_printf(out, ",[%u", id);
		page_item(out, page_name(site->name));
		out_char(out, ',');
		page_source(out, site->file, site->line);
		out_printf(out, ",%d]", site->name->estimated);
	}
	out_char(out, ']');
}

// Each list begins with a 0, so that every item can begin with a comma.
static void put_cells(struct out *out, const struct lane *lane, const GArray *cells)
{
	static const char *const keys[] = { "calls", "hits", "marks", "counters", "earlier" };
	const struct trace *trace = lane->thread->trace;
	g_autofree bool *used = g_new0(bool, trace->sites->len);

	for (enum cell_kind kind = 0; kind < CELL_SITE; kind++) {
		out_printf(out, ",\"%s\":[0", keys[kind]);
		EACH_ELEMENT (struct cell, cell, cells) {
			if (cell->kind != kind ||
			    (kind == CELL_CALLS && cell->row < lane->first_row))
				continue;
			cell->site = trace_site(trace, cell->site)->id;
			used[cell->site] = true;
			if (kind == CELL_MARKS)
				put_marks(out, trace, cell);
			else if (kind >= CELL_COUNTER)
				put_counter(out, cell);
			else
				put_calls(out, cell);
		}
		out_char(out, ']');
	}
	put_sites(out, trace, used);
}

static void put_lane(struct request *request, struct window *window, const struct lane *lane)
{
	const struct node *root = request->source->index->roots[lane->thread->index];
	g_auto(grid_t) grid;

	window->end_row = lane->end_row;

	const GArray *cells = window_draw(window, &grid, &request->query->walker, root);

	out_printf(request->out, "{\"coarse\":%s,\"unknownUntil\":%" PRIu64,
		   window->is_coarse ? "true" : "false", window->unknown_until);
	put_cells(request->out, lane, cells);
	out_char(request->out, '}');
}

// Takes "THREAD:FIRST_ROW:END_ROW,..."
static GArray *take_lanes(struct request *request)
{
	GArray *lanes = pool_array(request->query->pool, struct lane);
	g_auto(GStrv) items = g_strsplit(request_text(request, "lanes") ?: "", ",", -1);
	uint64_t rows = 0;

	for (char **item = items; *item && !request->error; item++) {
		g_auto(GStrv) parts = g_strsplit(*item, ":", -1);
		struct lane lane = { request_find_thread(request, parts[0]) };

		if (g_strv_length(parts) != 3 ||
		    !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT32_MAX, &lane.first_row,
						NULL) ||
		    !g_ascii_string_to_unsigned(parts[2], 10, lane.first_row, UINT32_MAX,
						&lane.end_row, NULL))
			request_refuse(request, "lanes: expected THREAD:FIRST_ROW:END_ROW");
		rows += lane.end_row - lane.first_row;
		g_array_append_val(lanes, lane);
	}
	if (!lanes->len || lanes->len > LANES_MAX || rows > ROWS_MAX)
		request_refuse(request, "lanes: expected 1 to %d, with at most %d rows", LANES_MAX,
			       ROWS_MAX);
	return lanes;
}

void answer_window(struct request *request)
{
	uint64_t from = request_number(request, "from", REQUIRED);
	uint64_t to = request_number(request, "to", REQUIRED);
	uint64_t pixels = request_number(request, "pixels", REQUIRED), rows = 0;
	uint64_t steps = request_number(request, "fine", 0) ? FINE_STEPS : QUICK_STEPS;
	const char *search = request_text(request, "search");
	const GArray *lanes = take_lanes(request);

	if (to < from || !pixels || pixels > GRAINS_MAX)
		request_refuse(request, "expected from <= to, and 1 to %d pixels", GRAINS_MAX);
	if (!request_is_sound(request))
		return;
	EACH_ELEMENT (const struct lane, lane, lanes)
		rows += lane->end_row - lane->first_row;

	struct pattern pattern = search ? request_pattern(request, search) : (struct pattern){ 0 };
	struct window window = {
		.from = from,
		.to = to,
		.grain = grain_for(to - from, min_u64(pixels, CELLS_MAX / max_u64(rows, 1))),
		.budget = max_u64(steps / lanes->len, LANE_STEPS_LEAST),
		.pattern = search ? &pattern : NULL,
	};

	for (unsigned i = 0; i < lanes->len; i++) {
		out_char(request->out, i ? ',' : '[');
		put_lane(request, &window, &g_array_index(lanes, struct lane, i));
	}
	out_char(request->out, ']');
}

// Gives the first MARKS_MAX marks of a thread within a time, and then one more if there are more.
void answer_marks(struct request *request)
{
	const struct thread *thread = request_thread(request, "thread");
	uint64_t from = request_number(request, "from", REQUIRED);
	uint64_t to = request_number(request, "to", REQUIRED);

	if (!request_is_sound(request))
		return;

	const struct selection selection = { .from = from };
	struct walk *walk = walk_create(&request->query->walker, thread, &selection);
	g_auto(fields_t) fields = { 0 };
	struct marker marker;
	unsigned count = 0, spare = request->source->run->sched ? EVENTS_AFTER : 0;

	out_char(request->out, '[');
	for (const struct event *event = walk_next(walk), *next;
	     event && (event->time <= to || spare--) && count <= MARKS_MAX; event = next) {
		bool is_shown =
			event->kind == EVENT_MARK && marker_of_mark(&marker, event, &fields) &&
			marker.kind != MARKER_COUNTER && marker.time <= to && marker.end >= from;
		// A stretch has no text from its chunk, which the next event may replace.
		bool lasts = is_shown && event->mark.kind == MARK_SUSPEND;

		next = lasts ? walk_next(walk) : NULL;
		if (next)
			marker.end = next->time;
		if (is_shown) {
			out_string(request->out, count++ ? "," : "");
			page_marker(request->out, thread, &marker);
		}
		next = lasts ? next : walk_next(walk);
	}
	out_char(request->out, ']');
	walk_destroy(walk);
}
