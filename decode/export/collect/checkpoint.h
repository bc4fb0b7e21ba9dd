// --checkpoint: a file that says, for each process, up to when its metrics have been exported.
//
// A line is a trace's id and a time since that process began, or "ended". So a restart of the
// program, a step of the wall clock and the rotation of files do not disturb it.
#pragma once

#include "export/collect/intervals.h"

// Reads @path if it exists. Narrows the periods to what is new and can no longer change, and the
// query's window to what they need. The result lasts as long as @query.
struct checkpoint *checkpoint_open(const char *path, struct query *query,
				   struct intervals *intervals);

// Notes that the periods before @period have been exported, and that one up to @time.
void checkpoint_advance(struct checkpoint *checkpoint, const struct period *period, uint64_t time);

// Replaces the file, or ends the program. Processes that are not of this run are forgotten.
void checkpoint_save(const struct checkpoint *checkpoint);
