#include "index/leaf.h"

#include <math.h>

#include "model/paths.h"
#include "replay/marks.h"

// frame->user has a colour as struct path does, and these.
#define CALL_FAILED (1ull << 32)
#define CALL_MATCHES (1ull << 33)

struct reading {
	struct grid *grid;
	uint64_t from, to;
	const struct pattern *pattern; // or NULL
	bool guides;                   // it makes the cells that guide searches
	struct cell stretch;           // a mark that lasts until the next event, if it has a count
};

struct replay leaf_open(struct walker *walker, const struct node *leaf)
{
	static const struct selection everything;
	struct replay replay = replay_of_walk(walk_create(walker, leaf->thread, &everything));

	if (leaf->first_chunk)
		scan_begin_within(replay.scan, leaf->first_chunk);
	if (leaf->end_chunk < leaf->thread->chunks->len)
		replay.scan->stop = leaf->end_chunk;
	return replay;
}

static __attribute__((noinline)) void add_call(struct grid *grid, enum cell_kind kind,
					       struct cell cell)
{
	cell.kind = kind;
	cell.row = kind == CELL_SITE ? cell.site : cell.depth;
	cell.octaves = kind == CELL_SITE ? octave_bit(cell.length) : 0;
	grid_add(grid, &cell);
}

static ALWAYS_INLINE struct cell cell_of(const struct frame *frame)
{
	return (struct cell){
		.start = frame->start,
		.end = frame->end,
		.count = 1,
		.length = frame_duration(frame),
		.begun = frame->start,
		.id = frame->id,
		.site = frame->site->id,
		.depth = frame->depth - 1,
		.flags = frame->flags | (frame->user & CALL_FAILED ? CELL_FAILED : 0),
		.color = (uint32_t)frame->user,
	};
}

// Most calls only add to the count of the cell that is open. Return: whether @frame did.
static ALWAYS_INLINE bool join(GArray *rows, uint32_t row, const struct frame *frame, bool guide)
{
	if (unlikely(row >= rows->len))
		return false;

	struct cell *cell = &g_array_index(rows, struct cell, row);

	if (unlikely(frame->start >= cell->limit || frame_duration(frame) > cell->length ||
		     frame->start < cell->start || frame->user))
		return false;
	cell->count++;
	cell->end = frame->end;
	if (guide)
		cell->octaves |= octave_bit(frame_duration(frame));
	return true;
}

static ALWAYS_INLINE void sum_up_call(void *data, struct frame *frame,
				      G_GNUC_UNUSED struct frame *parent)
{
	struct grid *grid = ((struct reading *)data)->grid;

	if (!join(grid->open[CELL_CALLS], frame->depth - 1, frame, false))
		add_call(grid, CELL_CALLS, cell_of(frame));
	if (!join(grid->open[CELL_SITE], frame->site->id, frame, true))
		add_call(grid, CELL_SITE, cell_of(frame));
}

static ALWAYS_INLINE void draw_call(void *data, struct frame *frame,
				    G_GNUC_UNUSED struct frame *parent)
{
	const struct reading *reading = data;
	const struct pattern *pattern = reading->pattern;
	struct grid *grid = reading->grid;

	if (frame->end < reading->from || frame->start > reading->to)
		return;
	if (frame->depth <= grid->end_row &&
	    !join(grid->open[CELL_CALLS], frame->depth - 1, frame, false))
		add_call(grid, CELL_CALLS, cell_of(frame));
	if (unlikely(pattern) && (pattern->names[frame->name] || frame->user & CALL_MATCHES) &&
	    !join(grid->open[CELL_HITS], frame->depth - 1, frame, false))
		add_call(grid, CELL_HITS, cell_of(frame));
}

static void add_mark(struct reading *reading, const struct cell *cell)
{
	grid_add_within(reading->grid, cell, reading->from, reading->to);
}

static struct cell mark_cell(enum mark_kind kind, uint64_t time)
{
	return (struct cell){
		time, time, 1, .length = RANK_USUAL, .begun = time, .kind = CELL_MARKS, .row = kind
	};
}

static void take_span_mark(struct reading *reading, const struct event *event)
{
	const struct mark *mark = &event->mark;
	const struct pattern *pattern = reading->pattern;
	struct cell guide = mark_cell(mark->kind, event->time);
	struct frame *span = mark->span;

	if (mark->kind == MARK_ERROR)
		span->user |= CALL_FAILED;
	if (mark->kind == MARK_COLOR)
		span->user = (span->user & ~(uint64_t)UINT32_MAX) | PATH_COLORED |
			     (mark_number(mark) & (PATH_COLORED - 1));
	if (pattern && pattern->matches_mark && pattern->matches_mark(pattern->data, event))
		span->user |= CALL_MATCHES;
	guide.kind = CELL_VALUES;
	guide.start = span->start;
	if (reading->guides)
		grid_add(reading->grid, &guide);
}

static void take_mark(struct reading *reading, const struct event *event)
{
	const struct mark *mark = &event->mark;
	const struct mark_type *type = mark_type(mark);
	struct cell cell = mark_cell(mark->kind, event->time);
	long double number;

	if (mark->span)
		take_span_mark(reading, event);
	if (!mark_has_marker(mark))
		return;
	cell.site = mark->site ? mark->site->id : SITE_UNKNOWN;
	cell.length = marker_rank(mark->kind, mark->site ? mark->site->level : 0);
	if (type->marker.kind == MARKER_COUNTER && value_number(mark_value(mark), &number) &&
	    isfinite(number)) {
		cell.kind = CELL_COUNTER;
		cell.row = cell.site;
		cell.low = cell.high = cell.last = (double)number;
	}
	if (mark->kind == MARK_SWITCH) {
		struct time_off off = switch_read(event);

		if (off.from >= event->time)
			return;
		cell.start = cell.begun = off.from;
		cell.end = off.to;
	}
	if (mark->kind == MARK_SUSPEND)
		reading->stretch = cell;
	else
		add_mark(reading, &cell);
}

static void take_event(void *data, const struct event *event)
{
	struct reading *reading = data;

	if (reading->stretch.count) {
		reading->stretch.end = event->time;
		add_mark(reading, &reading->stretch);
		reading->stretch.count = 0;
	}
	if (event->kind == EVENT_MARK)
		take_mark(reading, event);
}

static void read_leaf(struct reading reading, struct walker *walker, const struct node *leaf)
{
	static const struct visitor sum_up = { NULL, sum_up_call, take_event };
	static const struct visitor draw = { NULL, draw_call, take_event };
	struct replay replay = leaf_open(walker, leaf);

	if (replay.scan->is_suspended)
		reading.stretch = mark_cell(MARK_SUSPEND, replay.scan->now);
	if (reading.guides)
		replay_visit(&replay, &sum_up, &reading);
	else
		replay_visit(&replay, &draw, &reading);
	// The next leaf has a stretch that goes on.
	if (reading.stretch.count && replay.scan->finished)
		add_mark(&reading, &reading.stretch);
	walk_destroy(replay.walk);
}

void leaf_sum_up(struct grid *grid, struct walker *walker, const struct node *leaf)
{
	read_leaf((struct reading){ grid, 0, UINT64_MAX, .guides = true }, walker, leaf);
}

void leaf_draw(struct grid *grid, struct walker *walker, const struct node *leaf, uint64_t from,
	       uint64_t to, const struct pattern *pattern)
{
	read_leaf((struct reading){ grid, from, to, pattern }, walker, leaf);
}
