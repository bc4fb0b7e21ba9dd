// The way from every probe and hook to the trace, or to a back end.
// Context: any thread, signal handlers included, outside a guard. errno stays.
#pragma once

#include "emit/destination.h"
#include "thread/self.h"

// The one choice between the ring and a back end.
const struct destination *emit_destination(void);
// Whether there is a recording or a back end, even a paused one, or one is about to start.
bool emit_is_active(void);
// Starts a recording that is due, and gives the thread a flow. Return: whether it has one.
bool emit_prepare(void);

/**
 * emit_record() - Deliver a record that has no values, whatever that takes: a ring for this flow,
 * a new segment, waiting for the flusher, or counting a loss.
 * Return: the record with its key, or 0 if nothing is being recorded.
 */
uint64_t emit_record(uint64_t record);
// A mark of the program's. @about is a span's enter, or 0 for the innermost.
void emit_values(enum rec_event event, uint32_t site, uint64_t about,
		 const struct rec_value *values, size_t count);

// Marks that the library makes itself, which back ends do not get. This one has up to four
// numbers. @about is the enter of its span, if its kind has one.
void emit_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count);
// A call made no sense, and was ignored.
void emit_misuse(const char *what);

// The thread goes back to what it ran before its task. Unless that @ends, others may now resume it.
void emit_suspend(bool ends);
