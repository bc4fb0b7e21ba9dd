// REC_MUTE: the flusher finds the functions that are hot and tiny, and switches them off.
#pragma once

#include "common/config/settings.h"
#include "common/encode/encoder.h"

// For control_start(). Also logs what one event costs.
void mute_start(const struct settings *settings, enum clock_kind clock, bool forked);
// At the flusher's end. The next one may see records before mute_start(), and must not look.
void mute_stop(void);

// The rest are for the flusher. They never wait for a lock.

// The encoder's observer.
void mute_observe(const struct encoder *encoder, const struct thread_encoder *thread);

// After each pass over the rings: mutes the functions that have been found.
void mute_end_pass(void);
