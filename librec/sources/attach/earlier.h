// Enters the frames that a thread had open when rectrace attached. The session does that in the
// thread's place, so they have the right time, and show even if the thread never wakes.
#pragma once

#include "common/attach/protocol.h"
#include "common/base/bytes.h"

// Context: under the registry's lock, with the recording open and `rings_are_borrowed` set.
// Return: what the thread's `self.view` must become, or 0 if that can stay.
uint32_t earlier_enter(const struct attach_thread *thread, size_t frame_count);
