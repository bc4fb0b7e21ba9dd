// Opening a ring, in its current segment or in the next, takes many stores. They are first listed
// in a *journal*. A guard simply makes them. Outside one, the writer commits the journal and then
// each store by a restartable sequence, which takes no system call. If a signal handler comes
// between, it finds the journal half done and finishes it inside a guard.
//
// The writer's `progress` is what those sequences commit. It grows by JOURNAL_PERIOD with each
// journal, and with each guard, so that an interrupted writer does not go on with an outdated
// journal.
#pragma once

#include "common/ring/state.h"

// A mark that says since when the thread has stood still.
#define STILL_MARK record_make_mark(MARK_STILL, 0, sizeof(struct interval))

/**
 * ring_try_renew() - Open the ring with room for @record, if no segment must be found or shed.
 * @thread: the caller's, aimed at this ring. It has restartable sequences.
 * Context: the owning thread or its signal handlers, with signals free to come.
 */
bool ring_try_renew(struct ring_writer *writer, const struct rec_thread_ *thread, uint64_t record);

// Context, for the rest: inside a guard.

// Comes first. With @applies false, a journal that is half done is dropped instead.
void journal_finish(struct ring_writer *writer, bool applies);
// Opens the ring where it is, or if @advances in the top free segment.
void journal_open(struct ring_writer *writer, bool advances);
// When the last record was stored, if the recording is adaptive. Return: whether that was long ago.
bool ring_last_interval(const struct ring_writer *writer, struct interval *interval);
