// Recording from inside the library: what the inline probes and the hooks fall back on.
// Context, for all of these: any thread, signal handlers included, outside a guard. errno stays.
#pragma once

#include "common/format/record.h"

/*
 * probe_try() - Store one record if that takes no system call. It touches no vector register unless
 * the clock is the monotonic one. A hand-written enter's key is filled in.
 * Return: the record, or 0: call probe_record().
 */
uint64_t probe_try(uint64_t record);

/*
 * probe_record() - Store one record, whatever it takes: a ring for this thread, a new segment,
 * waiting for the flusher, or counting a loss.
 * Return: the record, or 0 if nothing is being recorded.
 */
uint64_t probe_record(uint64_t record);

// Likewise for a mark. @values holds at most RECORD_VALUES_MAX bytes.
void probe_mark(enum mark_kind kind, uint32_t site, struct text values);

// The same without a copy: the caller has written @size bytes of values into @draft.
struct mark_draft {
	uint64_t slot[2];
	uint8_t values[RECORD_VALUES_MAX];
};

void probe_commit_mark(struct mark_draft *draft, enum mark_kind kind, uint32_t site, size_t size);

// Shows in the trace that the library has held this thread up since @since, from clock_now_ns(),
// if that was long enough to matter.
void probe_note_wait(uint64_t since);
