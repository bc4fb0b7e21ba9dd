// Looks after a process's children while it runs: lists them in its trace, recovers the rings of
// those that have ended, and keeps to REC_RETAIN. It remembers nothing of any one child.
// Context: the flusher's thread, between rounds.
#pragma once

#include "common/recover/orphans.h"
#include "common/recover/retain.h"
#include "flush/rounds.h"

struct children {
	struct retention retention;
	const char *ring_dir;

	uint64_t listed, removed; // bytes of such entries in the present file
	uint64_t rotations;       // that came before it
	bool has_news;            // one has told of itself since the last look
	unsigned living;          // other processes of the run, at the last look
	uint64_t look_ns;         // when the next is due

	// A look is a sweep, and then a survey if it has found a change.
	struct sweep sweep;
	struct survey survey;
	bool has_change;
	uint64_t spent_ns; // of processor time, on the present look
};

static inline bool children_are_looked_at(const struct children *children)
{
	return children->sweep.is_open || children->survey.stage != SURVEY_OVER;
}

// At each tick, after each pass while they are looked at, and once more when the recording @ends.
void children_tend(struct children *children, struct rounds *rounds, bool ends);
// Removes what REC_RETAIN does not allow.
void children_retain(struct children *children, struct rounds *rounds);
