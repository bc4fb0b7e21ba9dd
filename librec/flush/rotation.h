// REC_ROTATE. The newest file always has the trace's own path, and an earlier one has a name with
// its number. Each begins with the whole log and a state chunk for each living thread, so it can be
// read alone, and a recovery needs only the newest.
//
// Invariant: at any moment of death, the file at the path joins up with the rings. So does the one
// before, until it has its ending: no ring is released in between.
//
// Context: the flusher's thread, between rounds.
#pragma once

#include "flush/rounds.h"

struct rotation {
	const struct output_path *target;
	struct buffer start; // of the first file
	uid_t user;          // who made that
};

// Before a round: begins the next file if that is due, and there is something to put in it. If it
// cannot, the present one grows to the size that all may have together, and then the output fails.
void rotation_tend(const struct rotation *rotation, struct rounds *rounds);
