// The threads that share the flusher's work when several rings have a backlog. They run only inside
// workers_run(), so between two calls the flusher has everything to itself. They are made at the
// start, since making a thread calls malloc.
//
// Orderings, sequentially consistent:
//	workers_call:A  workers_join:A   what the flusher prepared, before a worker joins in
//	workers_done:A  workers_wait:A   what a worker did, before workers_run() returns
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/config/settings.h"

struct workers {
	void (*work)(void *argument, uint32_t worker); // the flusher's own thread is worker 0
	void *argument;
	uint32_t count; // without it
	pthread_t threads[FLUSHERS_MAX];
	_Atomic uint32_t numbered, wanted, done;
};

// Context, for all: the flusher's thread, whose descriptors the workers shares.

// Starts up to @count threads.
void workers_start(struct workers *workers, uint32_t count,
		   void (*work)(void *argument, uint32_t worker), void *argument);
void workers_stop(struct workers *workers);

// Has the work done by this thread and by up to @others more, and waits for them.
void workers_run(struct workers *workers, size_t others);
