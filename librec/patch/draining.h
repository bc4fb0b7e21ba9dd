// When the rules change, threads may be inside calls that began under the old rules. Until those
// calls are over, their function is *draining*: its hooks store every exit, marked RECORD_QUIET,
// and the encoder keeps the exits whose enters it has. The flusher ends this state once it has seen
// that no thread is inside a recorded call of the function.
// Context: the flusher's thread. These never wait for a lock.
#pragma once

#include "common/encode/encoder.h"

// Whether the next pass should take in all that the rings hold.
bool draining_is_due(void);
// In such a pass, call this for every thread once its ring is empty.
void draining_note_frames(const struct thread_encoder *thread);
// After any pass. @emptied: it was such a one.
void draining_end_pass(bool emptied);
