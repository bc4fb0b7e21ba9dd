// The slow way into the flow's ring: inside a guard, with all that must come before a record.
// Context: any thread that has a flow, signal handlers included, outside a guard. errno stays.
#pragma once

#include <stdatomic.h>

#include "common/format/record.h"

// Hold-ups other than a full ring show in the trace from this length.
#define NOTABLE_WAIT_NS 1000000

// Return: the record with its key, or 0 if nothing is being recorded.
uint64_t put_record(uint64_t record, struct text values);
// Shows in the trace that the library has held the thread up for @ns.
void put_wait(uint64_t ns);
// The kernel's name for the thread, unless the program has given one.
const char *current_thread_name(void);

// While it is set, a thread that has yet to begin in the recording waits.
extern atomic_bool rings_are_borrowed;
// Begins the thread @tid in the recording, with the @enters of its open frames, innermost first.
// Context: another thread, which runs that one's flow for now, and has set `rings_are_borrowed`.
void put_earlier(uint64_t tid, const char *name, struct text enters);
