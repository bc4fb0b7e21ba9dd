// REC_MUTE: the flusher finds the functions that are hot and tiny, and switches them off.
#pragma once

#include "format/encoder.h"
#include "format/settings.h"

// For policy_start(). Also logs what one event costs.
void mute_start(const struct settings *settings, enum clock_kind clock, bool forked);

// The rest are for the flusher. They never wait for a lock.

// The encoder's observer.
void mute_observe(const struct encoder *encoder, const struct stream *stream);

/*
 * A function's exits can go only when no thread is inside a recorded call of it. So after each pass
 * over the rings, if mute_is_closing(), show mute_note_frames() every stream. Then call
 * mute_end_pass(), where @drained says that the pass took in all that the rings held at its start.
 */
bool mute_is_closing(void);
void mute_note_frames(const struct stream *stream);
void mute_end_pass(bool drained);
