#include "index/cells.h"

#define GRAIN_MAX (1ull << 62)

// What a packed cell holds beyond a single plain call.
enum {
	KIND_MASK = 7,
	HAS_SEVERAL = 1 << 3,
	HAS_FLAGS = 1 << 4,
};

uint64_t grain_for(uint64_t length, uint64_t steps)
{
	uint64_t grain = 1;

	while (grain < length / steps + !!(length % steps) && grain < GRAIN_MAX)
		grain *= 2;
	return grain;
}

void grid_init(struct grid *grid, uint64_t grain, uint64_t floor)
{
	*grid = (struct grid){ grain, floor, UINT64_MAX,
			       .done = g_array_new(false, false, sizeof(struct cell)) };
	for (int kind = 0; kind < CELL_KIND_COUNT; kind++)
		grid->open[kind] = g_array_new(false, true, sizeof(struct cell));
}

void grid_deinit(struct grid *grid)
{
	for (int kind = 0; kind < CELL_KIND_COUNT; kind++)
		g_array_unref(grid->open[kind]);
	g_array_unref(grid->done);
}

static void merge(struct cell *cell, const struct cell *more)
{
	const struct cell before = *cell;

	if (cell->kind == CELL_COUNTER || cell->kind == CELL_EARLIER) {
		cell->low = MIN(cell->low, more->low);
		cell->high = MAX(cell->high, more->high);
		cell->last = more->last;
	} else if (more->length > cell->length) {
		*cell = *more;
	}
	cell->start = min_u64(before.start, more->start);
	cell->end = max_u64(before.end, more->end);
	cell->count = before.count + more->count;
	cell->octaves = before.octaves | more->octaves;
	cell->flags |= (before.flags | more->flags) & CELL_FAILED;
	cell->limit = before.limit;
}

static bool stands_alone(const struct grid *grid, const struct cell *cell)
{
	return cell->count == 1 &&
	       (cell->end - cell->start >= grid->grain || cell->start < grid->floor);
}

void grid_add(struct grid *grid, const struct cell *cell)
{
	GArray *rows = grid->open[cell->kind];
	bool has_grid = cell->kind < CELL_EARLIER, alone = has_grid && stands_alone(grid, cell);

	if (cell->kind == CELL_CALLS && cell->row >= grid->end_row)
		return;
	if (cell->row >= rows->len)
		g_array_set_size(rows, cell->row + 1);

	struct cell *open = &g_array_index(rows, struct cell, cell->row);

	if (cell->start < open->limit && !alone) {
		merge(open, cell);
		return;
	}
	if (open->count)
		g_array_append_val(grid->done, *open);
	*open = *cell;
	open->limit = alone ? 0 : has_grid ? (cell->start | (grid->grain - 1)) + 1 : UINT64_MAX;
}

void grid_add_within(struct grid *grid, const struct cell *cell, uint64_t from, uint64_t to)
{
	if (cell->end >= from && cell->start <= to) {
		grid_add(grid, cell);
	} else if (cell->kind == CELL_COUNTER && cell->end < from) {
		struct cell earlier = *cell;

		earlier.kind = CELL_EARLIER;
		grid_add(grid, &earlier);
	}
}

GArray *grid_finish(struct grid *grid)
{
	for (int kind = 0; kind < CELL_KIND_COUNT; kind++) {
		EACH_ELEMENT (const struct cell, cell, grid->open[kind])
			if (cell->count)
				g_array_append_vals(grid->done, cell, 1);
		g_array_set_size(grid->open[kind], 0);
	}
	return grid->done;
}

// A cell's start and id are differences from those of the cell before.
static uint8_t *pack_cell(uint8_t *at, const struct cell *cell, const struct cell *before)
{
	bool several = cell->count > 1 || cell->kind != CELL_CALLS;
	bool flagged = cell->flags || cell->color;

	*at++ = (uint8_t)(cell->kind | (several ? HAS_SEVERAL : 0) | (flagged ? HAS_FLAGS : 0));
	at = varint_put(at, cell->row);
	at = varint_put(at, zigzag(cell->start - before->start));
	at = varint_put(at, cell->end - cell->start);
	at = varint_put(at, zigzag(cell->id - before->id));
	at = varint_put(at, cell->kind == CELL_SITE ? cell->depth : cell->site);
	if (several) {
		at = varint_put(at, cell->count);
		at = varint_put(at, cell->length);
		at = varint_put(at, cell->begun - cell->start);
	}
	if (flagged)
		at = varint_put(varint_put(at, cell->flags), cell->color);
	return cell->kind == CELL_SITE ? varint_put(at, cell->octaves) : at;
}

void cells_pack(GString *to, const GArray *cells, uint64_t origin)
{
	const struct cell first = { .start = origin }, *before = &first;
	uint8_t bytes[12 * VARINT_MAX];

	EACH_ELEMENT (const struct cell, cell, cells) {
		g_string_append_len(to, (char *)bytes, pack_cell(bytes, cell, before) - bytes);
		before = cell;
	}
}

// @cell holds the one before.
static void unpack_cell(struct cursor *packed, struct cell *cell)
{
	uint64_t form = cursor_varint(packed);

	cell->kind = form & KIND_MASK;
	cell->row = (uint32_t)cursor_varint(packed);
	cell->begun = cell->start += unzigzag(cursor_varint(packed));
	cell->length = cursor_varint(packed);
	cell->end = cell->start + cell->length;
	cell->id += unzigzag(cursor_varint(packed));

	uint32_t other = (uint32_t)cursor_varint(packed);

	cell->site = cell->kind == CELL_SITE ? cell->row : other;
	cell->depth = cell->kind == CELL_SITE ? other : cell->row;
	cell->count = 1;
	if (form & HAS_SEVERAL) {
		cell->count = cursor_varint(packed);
		cell->length = cursor_varint(packed);
		cell->begun += cursor_varint(packed);
	}
	cell->flags = form & HAS_FLAGS ? (uint32_t)cursor_varint(packed) : 0;
	cell->color = form & HAS_FLAGS ? (uint32_t)cursor_varint(packed) : 0;
	cell->octaves = cell->kind == CELL_SITE ? cursor_varint(packed) : 0;
}

void cells_unpack(GArray *cells, struct cursor packed, uint64_t origin, unsigned kinds)
{
	struct cell cell = { .start = origin };

	while (packed.left) {
		unpack_cell(&packed, &cell);
		if (cell.kind < CELL_KIND_COUNT && kinds >> cell.kind & 1)
			g_array_append_val(cells, cell);
	}
}
