// The one moment at which all threads of the program stand still: their stacks are read, the
// patches are written, and the recording opens.
#pragma once

#include "attach/channel.h"
#include "attach/modules.h"

// The last packet of @channel is ATTACH_READY. Return: how many microseconds it took.
int64_t standstill_run(struct channel *channel, struct modules *modules);
