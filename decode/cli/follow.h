// --follow: reading a program's trace as it is written.
//
//	query = follow_open(paths);
//	replay = query_replay(query, order);
//	do {
//		while ((event = replay_next(replay)))
//			...
//	} while (follow_wait(query));
//
// Each round may bring new traces, threads and names.
#pragma once

#include "cli/reading.h"

// As query_open(), but waits a moment for a trace that a program is just creating.
struct query *follow_open(char **paths);

// Waits a little, then has the query's replay go on. Return: false once the last process has ended
// and all was given, or after SIGINT or SIGTERM. At once false if the query follows nothing.
bool follow_wait(struct query *query);

// Whether a followed program still runs, and the user has not asked to stop.
bool follow_goes_on(const struct query *query);
