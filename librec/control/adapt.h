// REC_TIMING=adaptive: functions that prove hot and tiny are *unstamped*. They are still recorded,
// but read no clock. Every few seconds all are stamped again until they have proved it anew, since
// a function may have become slow. What is measured meanwhile gives each site its weight, by which
// readers estimate times: see docs/format.md.
#pragma once

#include "common/encode/state.h"

// Under the registry's lock. A @forked child goes on from what its parent has learnt.
void adapt_start(bool adaptive, bool forked);
// An adaptive recording may time all calls for a while.
void adapt_set_times_all(bool times_all);
// After that, or after new triggers: gives their stamps back to the functions that now need them.
// functions_refresh() is due.
void adapt_restamp(void);

// Lock-free.
bool adapt_times_all(void);

// Context, for the rest: the flusher. One of its threads at a time may observe.
void adapt_observe(const struct encoder *encoder, const struct thread_encoder *thread);
// Acts on what has been observed, unless the registry is busy.
void adapt_end_pass(uint64_t now_ns);
void adapt_stop(void);
