// Looks after a process's children while it runs: lists them in its trace, recovers the rings of
// those that have ended, and keeps to REC_RETAIN. It remembers nothing of any one child.
// Context: the flusher's thread, between rounds.
#pragma once

#include "flush/rounds.h"

struct children {
	const struct output_path *target;
	const char *ring_dir;
	uint64_t retain;

	uint64_t listed, removed; // bytes of such entries in the present file
	uint64_t rotations;       // that came before it
	bool has_news;            // one has told of itself since the last look
	unsigned living;          // other processes of the run, at the last look
	uint64_t look_ns;         // when the next is due
};

// At each tick, and once more when the recording @ends.
void children_tend(struct children *children, struct rounds *rounds, bool ends);
// Removes what REC_RETAIN does not allow.
void children_retain(struct children *children, struct rounds *rounds);
