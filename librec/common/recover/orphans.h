#pragma once

#include "common/base/folder.h"
#include "common/format/schema.h"

struct sweep {
	bool is_open;
	struct folder list;
	uint64_t predecessor;
	unsigned living;  // processes whose rings must wait
	unsigned orphans; // ring files whose traces were not found
	uint64_t orphan_bytes;
};

/*
 * Adds the ring files in @dir that this user's dead processes left to their traces, and removes
 * them. @predecessor is the id of the trace that this process wrote before it called exec, if it
 * did.
 */
void orphans_recover(const char *dir, uint64_t predecessor);

// The same, file by file, and only for the other processes of one run.
void sweep_begin(struct sweep *sweep, const char *dir);
// Return: false once it is over.
bool sweep_step(struct sweep *sweep, uint64_t run, uint64_t own_id);
void sweep_end(struct sweep *sweep);

// Tells the living process whose trace is @parent of @child, if its ring file is in @dir.
// Return: whether it is.
bool orphans_tell_parent(const char *dir, uint64_t parent, struct child_entry child);
