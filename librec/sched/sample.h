// A thread can leave the processor only between two of its records, where it has one stack. So
// whatever stamps a record first compares the clock with the ring's last stamp, and after a long
// gap takes the slow path. That samples the kernel's counts, and stores the differences as a mark
// just before the record. The watcher sends a busy thread there too, every millisecond.
#pragma once

#include "thread/flow.h"

/**
 * sched_sample() - Store a sample before @record, if one is due.
 * @record: for which room has been made, as that may take long. It has room afterwards too.
 * @producer: that of the running flow, which has been entered and has begun.
 * @own: the flow of the thread itself.
 * @took: gets the time of the sampling added. The kernel likes to switch threads there.
 * Context: inside a guard.
 * Return: anything but ROOM_MADE if the ring is full.
 */
enum room sched_sample(struct recording *recording, struct producer *producer,
		       const struct flow *own, uint64_t record, uint64_t *took);

// After the last record of the thread with the flow @own. Its file in /proc is about to go, so this
// may wait a few milliseconds for the watcher to read that. Context: inside a guard.
void sched_end_thread(const struct flow *own);
