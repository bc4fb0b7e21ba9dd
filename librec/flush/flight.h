// A flight recorder's chores between rounds: it keeps idle threads' state chunks up to date, and
// takes snapshots. In any other recording these do nothing. Context: the flusher's thread.
#pragma once

#include "flush/rounds.h"
#include "flush/snapshot.h"

struct flight {
	struct rounds *rounds;
	struct buffer start; // what a snapshot begins with
	struct buffer
		state_chunks; // what follows the store in the snapshot, or at the end in the trace
	uint64_t restate_at;  // a position in the store

	bool wanted; // by the program or by `rectrace ctl`, and not yet begun
	struct snapshot snapshot;
	struct buffer last_chunks; // see struct snapshot

	uint64_t begun, ended; // snapshots
	uint64_t saved, failed;
	int number, error; // of the latest that was saved, and of the latest
	int first_error;
	char path[PATH_MAX];
};

// When the next snapshot can begin: 0 for now, UINT64_MAX for never. A pass over all rings is due
// first.
uint64_t flight_due_ns(const struct flight *flight);
// @now_ns: when that pass began.
void flight_begin_snapshot(struct flight *flight, uint64_t now_ns);

// After each round. Return: whether a snapshot is still being written.
bool flight_tend(struct flight *flight);

// After the last pass: takes every snapshot that is still owed, and lists the last state chunks.
void flight_finish(struct flight *flight);
