// A function is *draining* while a call of it may be open that was recorded, or left out, under
// earlier rules. All its exits are then stored, quietly, and the encoder keeps those that match.
// That lasts until the flusher has seen that no thread is inside a recorded call of it.
#pragma once

#include "common/encode/encoder.h"

struct function;

// Under the registry's lock. The cells are the caller's to refresh.
void draining_begin(struct function *function);
void draining_cancel_all(void);

// The rest are for the flusher, and never wait for a lock.

// Whether the next pass should take in all that the rings hold.
bool draining_is_due(void);
// In such a pass, show this every thread once it has been drained.
void draining_note_frames(const struct thread_encoder *thread);
// After any pass. @drained: it was such a one.
void draining_end_pass(bool drained);
