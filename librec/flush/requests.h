// The recording's side of the mailbox: see common/ringfile/mailbox.h.
// Context: the flusher's thread.
#pragma once

#include "flush/flight.h"

struct requests {
	uint32_t ticket;   // the latest that was taken up
	uint64_t snapshot; // its answer waits until this many have ended; else 0
};

// Takes up a new request, and answers if it can. Never waits.
void requests_serve(struct requests *requests, struct flight *flight);
// Whether one has come. A pass over all rings should then go first, under the settings so far.
bool requests_are_new(const struct requests *requests, const struct flight *flight);
