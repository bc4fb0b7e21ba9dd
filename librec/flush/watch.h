// Under adaptive timing a thread may stall where it reads no clock. So a thread of the library, the
// *watcher*, looks at each ring at least every millisecond, and notes in it since when it has been
// where it is. It interrupts one that has stood still. The next record there then gets its time,
// after a mark with what was noted. The watcher sleeps while all rings stand still.
//
// Under REC_SCHED it also has each busy thread take a sample, and looks at the accounts that have
// changed: see sched/delays.h.
#pragma once

#include <pthread.h>

#include "common/ring/ring.h"

#define WATCH_PERIOD_NS 1000000

struct watch {
	struct rings *rings; // NULL unless it has been started
	pthread_t thread;
	atomic_bool stopping;
};

// Context, for both: the flusher's thread.
bool watch_start(struct watch *watch, struct rings *rings, bool has_own_table);
void watch_stop(struct watch *watch);
