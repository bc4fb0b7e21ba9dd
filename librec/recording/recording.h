// A lane is the private half of a ring: what its owning thread knows, and the limits that its
// probes test. Lane N goes with ring N. A thread keeps its lane for life, through any number of
// recordings, and the next new thread takes it over. Lanes are in memory that a fork wipes, so that
// no child, however it was made, writes in its parent's rings.
//
// Orderings, sequentially consistent on both sides:
//	lane_enter:A  recording_close:A   either the thread sees the recording closed, or the closer
//	                                  sees the lane busy, waits, and then zeroes its limits
//	bell_ring:A   bell_answer:A       the flusher sees why it was rung for, or is rung again
//	room_wait:A   room_wake:A         either the flusher sees the waiter, or the waiter's futex
//	                                  sees the release
#pragma once

#include <librec.h>

#include "common/ringfile/mapping.h"

// Bits of the doorbell.
enum {
	BELL_ASLEEP = 1, // the flusher is waiting on it
	BELL_BACKLOG = 2,
	BELL_STARVED = 4, // a ring is out of segments, however little it holds
	BELL_REQUEST = 8,
};

// What probes need to know about the current recording.
struct recording {
	_Atomic bool open;
	uint64_t number; // differs from that of every earlier one
	uint64_t id;     // of the trace
	struct mapping *mapping;
	enum clock_kind clock;
	bool wait, keeps;
	uint32_t segment_size, segment_max;
	uint64_t backlog; // this many unread bytes in a ring wake the flusher
	_Atomic uint64_t threads;

	alignas(CACHE_LINE) _Atomic uint32_t doorbell;
	_Atomic uint32_t releases; // counts up whenever the flusher has made room
	_Atomic uint32_t waiters;
	_Atomic bool snapshot_wanted;
};

#define LANE_LEAVING (1u << 31)
// In place of a tid. Such a lane stays with its struct task, from one task to the next.
#define LANE_OF_TASK (1u << 30)

struct lane {
	alignas(CACHE_LINE) struct rec_lane_ probe;
	uint64_t limit; // the end of the current segment, or 0 if closed
	enum clock_kind clock;
	uint32_t slot_size;
	_Atomic uint32_t owner; // its tid, with LANE_LEAVING once its destructors have run
	_Atomic bool busy;
	bool begun; // the ring has been told of this owner
	const struct task *task;

	uint64_t recording; // the number of the one that the rest belongs to
	struct ring *ring;
	struct segment *oldest, *previous, *current; // the queue, and what was released since
	uint64_t free;                               // a stack of segments, by offset
	uint32_t free_count, large_count;
};

struct lanes {
	struct recording recording;
	_Atomic uint32_t count;
	struct lane lane[RING_MAX];
};

// NULL until the first recording.
extern struct lanes *_Atomic lanes;

// The current recording, or NULL. It may close at any time, unless the caller's lane is entered.
static inline struct recording *recording_get(void)
{
	struct lanes *all = atomic_load(&lanes);

	// ORDER(recording_get:A), pairs with recording_open:A.
	return all && atomic_load(&all->recording.open) ? &all->recording : NULL;
}

static inline void recording_ring_bell(struct recording *recording, uint32_t reason)
{
	// ORDER(bell_ring:A), pairs with bell_answer:A.
	if (atomic_fetch_or(&recording->doorbell, reason) == BELL_ASLEEP)
		futex_wake_all(&recording->doorbell);
}

// Sets up a recording, still closed. Return: NULL if out of memory.
struct recording *recording_create(struct mapping *mapping, enum clock_kind clock,
				   const struct settings *settings);

// Once this returns no slow path is running, and no probe that starts later stores anything.
// Return: false if it gave up on a slow path that did not end; the mapping must then stay.
bool recording_close(struct recording *recording);

// After recording_close(): return whether the probes that had started before it are all over.
bool recording_quiesce(void);

// In a forked child.
void lanes_forget(void);

/**
 * lane_enter() - Get the calling thread's lane ready for the current recording, and hold that open.
 * Context: inside a guard. Lock-free.
 * Return: the lane, for lane_exit(), or NULL. If the reason is that rings have run out, @events
 * are counted as lost.
 */
struct lane *lane_enter(unsigned events);
void lane_exit(struct lane *lane);

// For a lane's new owner: its next record will take the slow path, which introduces it.
void lane_hand_over(struct lane *lane);
