// The order of REPLAY_BY_LINK. A thread is walked until it takes up a link that has not been made
// yet, and goes on once another thread has made that link. This needs no clock. Memory grows with
// the number of links. For replay/ only.
#pragma once

#include "replay/walk.h"

// All three must outlive it.
struct link_order *link_order_create(struct walker *walker, const GPtrArray *threads,
				     const struct selection *selection);
void link_order_destroy(struct link_order *order);

const struct event *link_order_next(struct link_order *order);
