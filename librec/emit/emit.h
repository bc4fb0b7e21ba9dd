// The way from every probe and hook to the trace, or to a back end.
// Context: any thread, signal handlers included, outside a guard. errno stays.
#pragma once

#include "thread/self.h"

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

// Marks that the library makes itself, which back ends do not get. This one has up to three
// numbers. @about is the enter of its span, if its kind has one.
void emit_numbers(enum mark_kind kind, uint64_t about, const uint64_t *numbers, size_t count);
// A call made no sense, and was ignored.
void emit_misuse(const char *what);
// The library has held the thread up for @ns. Nothing is said of a short wait.
void emit_wait(uint64_t ns);

// The rest need a flow.

// The thread runs @task from now on. One that @is_new is linked to the span that it began in.
void emit_resume(struct flow *task, bool is_new);
// The thread goes back to what it ran before its task. Unless that @ends, others may now resume it.
void emit_suspend(bool ends);
// Work is handed off in the innermost span. A back end replaces @link's `origin`.
void emit_make_link(struct link *link);
void emit_link(const struct link *link, bool begins);
