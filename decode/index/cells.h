// A cell stands for the calls or marks of one row that begin within one step of a grid. The step is
// the grain, a power of two, so the cells of a fine grid merge exactly into those of a coarser one.
// A call as long as the grain always has a cell to itself.
#pragma once

#include "replay/event.h"

enum cell_kind {
	CELL_CALLS,   // row: the depth, from 0
	CELL_HITS,    // likewise, of the calls that match a search
	CELL_MARKS,   // row: the kind of mark
	CELL_COUNTER, // row: the site's id
	// These have no grid.
	CELL_EARLIER, // row: the site's id. The last value of a counter before a window
	// These sum up a whole node of the index, to guide searches.
	CELL_SITE,   // row: the site's id
	CELL_VALUES, // row: the kind of mark. It reaches back to the starts of the marks' spans
	CELL_KIND_COUNT,
};

// In `flags`, above enum frame_flag: one of the calls has an error status.
#define CELL_FAILED (1u << 16)

struct cell {
	uint64_t start, end; // of the first, and of the last
	uint64_t count;
	union {
		// The longest call, or the first mark of the highest rank.
		struct {
			uint64_t length, begun, id; // of a mark, `length` is that rank
		};
		struct {
			double low, high, last;
		};
	};
	uint64_t octaves; // of CELL_SITE: octave_bit() of each duration
	uint64_t limit;   // while it is filled: what starts before this may join it
	uint32_t site, depth, flags, color;
	uint32_t kind, row;
};

static inline uint64_t octave_bit(uint64_t duration)
{
	return 1ull << (63 - __builtin_clzll(duration | 1));
}

// The least grain that cuts @length into at most @steps.
uint64_t grain_for(uint64_t length, uint64_t steps);

// Merges cells. Those of one row must come in order of time.
typedef struct grid {
	uint64_t grain;
	uint64_t floor;                // a call that starts before this has a cell to itself
	uint64_t end_row;              // CELL_CALLS from this row on are left out
	GArray *open[CELL_KIND_COUNT]; // struct cell, by row: the one that is being filled
	GArray *done;
} grid_t;

void grid_init(struct grid *grid, uint64_t grain, uint64_t floor);
void grid_deinit(struct grid *grid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(grid_t, grid_deinit)

void grid_add(struct grid *grid, const struct cell *cell);

// Adds @cell if it reaches into the time from @from to @to, or as CELL_EARLIER.
void grid_add_within(struct grid *grid, const struct cell *cell, uint64_t from, uint64_t to);

// Return: all the struct cell, each row in order of time. They belong to @grid.
GArray *grid_finish(struct grid *grid);

void cells_pack(GString *to, const GArray *cells, uint64_t origin);

// Appends those of the packed cells whose kinds are among the bits of @kinds.
void cells_unpack(GArray *cells, struct cursor packed, uint64_t origin, unsigned kinds);
