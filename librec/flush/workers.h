// The threads that share the flusher's work when several rings have a backlog. They run only inside
// crew_run(), so between two calls the flusher has everything to itself. They are made at the
// start, since making a thread calls malloc.
//
// Orderings, sequentially consistent:
//	crew_call:A  crew_join:A   what the flusher prepared, before a hand takes a seat
//	crew_done:A  crew_wait:A   what a hand did, before crew_run() returns
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/config/settings.h"

struct crew {
	void (*work)(void *argument, uint32_t hand); // the flusher's own thread is hand 0
	void *argument;
	uint32_t count; // without it
	pthread_t threads[FLUSHERS_MAX];
	_Atomic uint32_t numbered, seats, done;
};

// Context, for all: the flusher's thread, whose descriptors the crew shares.

// Starts up to @count threads.
void crew_start(struct crew *crew, uint32_t count, void (*work)(void *argument, uint32_t hand),
		void *argument);
void crew_stop(struct crew *crew);

// Has the work done by this thread and by up to @others more, and waits for them.
void crew_run(struct crew *crew, size_t others);
