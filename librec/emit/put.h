// The slow way into the flow's ring: inside a guard, with all that must come before a record.
// Context: any thread that has a flow, signal handlers included, outside a guard. errno stays.
#pragma once

#include "common/format/record.h"

// Hold-ups other than a full ring show in the trace from this length.
#define NOTABLE_WAIT_NS 1000000

// Return: the record with its key, or 0 if nothing is being recorded.
uint64_t put_record(uint64_t record, struct text values);
// Shows in the trace that the library has held the thread up for @ns.
void put_wait(uint64_t ns);
// The kernel's name for the thread, unless the program has given one.
const char *current_thread_name(void);
