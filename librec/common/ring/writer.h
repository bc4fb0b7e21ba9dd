// The producer's side of a ring (common/ringfile/layout.h).
// Context: the owning thread, inside a guard, between lane_enter() and lane_exit().
#pragma once

#include "recording/recording.h"

// Gives @lane ring @index of @recording, with its first segments. Return: false if out of memory.
bool ring_begin(struct lane *lane, struct recording *recording, uint32_t index);

enum room {
	ROOM_MADE,
	ROOM_WAIT, // for the flusher
	ROOM_NONE, // count the record with ring_overrun()
};

// Sees to it that @size bytes fit before lane->limit: in this segment, another, or a folded one.
enum room ring_make_room(struct lane *lane, struct recording *recording, size_t size);

// Notes a record that found no room.
void ring_overrun(struct lane *lane, uint64_t record);
void overrun_add(struct overrun *overrun, uint64_t record);

// Lets probes run up to @limit. Others may call this to close the lane, with 0.
void ring_set_limit(struct lane *lane, uint64_t limit);
