// What probes need to know about the current recording, and its producers. Both lie in memory that
// a fork wipes, so that no child, however it was made, writes in its parent's rings.
//
// Orderings, sequentially consistent on both sides:
//	recording_open:A  recording_get:A    its fields, before it is open
//	producer_enter:A  recording_close:A  either the thread sees the recording closed, or the
//	                                     closer sees it busy, waits, and then closes its ring
#pragma once

#include "common/format/sched.h"
#include "common/ring/writer.h"

struct recording {
	_Atomic bool open;
	uint64_t number; // differs from that of every earlier one
	uint64_t id;     // of the trace
	bool keeps;      // it is a flight recorder
	_Atomic bool snapshot_wanted;
	_Atomic uint64_t threads;
	struct rings rings;
};

// A thread's account, as of one sample: see sched/account.h.
struct sched_totals {
	uint64_t life; // which thread, in which recording; 0 for none
	uint64_t cpu, runnable, mixed;
	uint64_t switches, faults, major_faults;
};

// Producer N writes ring N. It stays with one flow for good, through any number of recordings.
struct producer {
	alignas(CACHE_LINE) struct ring_writer writer;
	void *owner;
	uint32_t index;
	uint64_t recording; // the number of the one that `writer` belongs to
	_Atomic bool busy;
	bool begun;                  // the ring has been told of the flow's present thread or task
	struct sched_totals sampled; // what the ring has been told of its thread's time
};

// That the calling thread may run on.
uint32_t count_cores(void);

// The current recording, or NULL. It may close at any time, unless a producer has been entered.
struct recording *recording_get(void);
// Sets up a recording, still closed. Return: NULL if out of memory.
struct recording *recording_create(struct mapping *mapping, enum clock_kind clock,
				   const struct settings *settings);
// Once this returns no slow path is running, and no probe that starts later stores anything.
// Return: false if it gave up on a slow path that did not end; the mapping must then stay.
bool recording_close(struct recording *recording);
// After recording_close(): return whether the probes that had started before it are all over.
// @own: the caller's producer, or NULL.
bool recording_quiesce(const struct producer *own);
// Sends each ring's next record through a guard. Lock-free.
void recording_close_rings(void);
// See ring_interrupt(). Ring @index has begun.
void recording_interrupt_ring(uint32_t index);
// The `sampled` of producer @index, which has begun. Return: NULL unless all producers are at rest.
const struct sched_totals *recording_last_sample(uint32_t index);
// The flow that writes ring @index, which has begun.
void *recording_owner(uint32_t index);
// In a forked child.
void recording_forget(void);
// Has the trace say that @count things of this @kind are missing from it. Lock-free.
// Return: false if nothing is being recorded.
bool recording_omit(enum omission kind, uint64_t count);

// These are lock-free. Context: inside a guard.

// Return: a new producer for @owner, or NULL if rings have run out or nothing is being recorded.
struct producer *producer_create(void *owner);
// Gets @producer ready for the current recording, and holds that open until producer_exit().
// Return: the recording, or NULL with nothing to undo.
struct recording *producer_enter(struct producer *producer);
void producer_exit(struct producer *producer);

// For a new thread or task: its first record will take the slow path, which introduces it.
void producer_hand_over(struct producer *producer);
// Whether the current recording knows its thread or task. @producer may be NULL.
bool producer_has_begun(const struct producer *producer);
// Whether a new thread that took it over would lose events, or wait.
bool producer_has_backlog(const struct producer *producer);
