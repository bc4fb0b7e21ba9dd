// The flusher moves records from the rings to the output. It calls neither malloc, stdio's streams
// nor the loader, and waits for no lock that the program can hold, so a thread that waits for it
// cannot deadlock.
//
// It sleeps until a ring has a backlog, somebody asks, or the next tick, at which it takes all.
//
// Orderings, sequentially consistent:
//	flusher_ask:A    flusher_look:A   what was committed before a request, before its pass
//	flusher_serve:A  flusher_wait:A   the pass, and `heritage`, before `served`
#pragma once

#include "flush/children.h"
#include "flush/heritage.h"
#include "flush/requests.h"
#include "flush/rotation.h"
#include "flush/watch.h"

struct flusher {
	struct recording *recording;
	struct rounds rounds;
	struct flight flight;
	struct rotation rotation;
	struct children children;
	struct requests requests;
	struct watch watch;
	uint64_t doze_ns; // for how long it sleeps while rings fill; else 0
	int ring_fd;      // if it is safe to use, else -1
	bool is_orphaned; // the program's threads have all ended, the main one with:
	int exit_status;

	// Stored by other threads. A request is served when `served` has caught up with its ticket.
	_Atomic uint32_t requested;
	_Atomic bool stopping;
	_Atomic uint32_t frames_wanted; // of the tasks, and of this ring plus one

	_Atomic uint32_t served;
	struct heritage heritage; // the answer to frames_wanted
};

// Its own, its workers and the watcher.
static inline uint32_t flusher_thread_count(const struct flusher *flusher)
{
	return 1 + flusher->rounds.workers.count + !!flusher->watch.rings;
}

// Context: the flusher's thread.

// Starts the workers. flusher_end_workers() is due either way.
bool flusher_init(struct flusher *flusher, struct recording *recording, struct sink *sink,
		  const struct settings *settings, struct anchor first);
void flusher_take_anchor(struct flusher *flusher);
// Returns after flusher_stop(), or once it `is_orphaned`, with the rings empty.
void flusher_run(struct flusher *flusher);
void flusher_end_workers(struct flusher *flusher);

// Context: any other thread.

// Waits up to @patience_ns for all that is committed to be in the output. Return: 0 or a negative
// errno.
int flusher_flush(struct flusher *flusher, uint64_t patience_ns);
// For a thread that is about to fork, whose @own producer may be NULL. One caller at a time.
// Return: NULL if the flusher is held up.
struct heritage *flusher_get_heritage(struct flusher *flusher, const struct producer *own);
void flusher_stop(struct flusher *flusher);

// Once its thread has ended.
bool flusher_left_spans_open(const struct flusher *flusher);
void flusher_deinit(struct flusher *flusher);
