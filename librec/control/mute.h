// REC_MUTE: the flusher finds the functions that are hot and tiny, and switches them off.
#pragma once

#include "common/config/settings.h"
#include "common/encode/encoder.h"

// For control_start(). Also logs what one event costs.
void mute_start(const struct settings *settings, enum clock_kind clock, bool forked);
// At the flusher's end. The next one may see records before mute_start(), and must not look.
void mute_stop(void);

// These two need the registry's lock, and functions_refresh() is due after them.
// A lower limit brings all functions back, to be judged anew. 0 is off.
void mute_set_limit(uint64_t limit_ns);
// Brings back those that new triggers name.
void mute_spare_triggers(void);

// Lock-free: the limit or 0, and how many functions are muted.
uint64_t mute_limit_ns(void);
uint64_t mute_count(void);

// The rest are for the flusher. They never wait for a lock.

// The encoder's observer.
void mute_observe(const struct encoder *encoder, const struct thread_encoder *thread);

// After each pass over the rings: mutes the functions that have been found.
void mute_end_pass(void);
