// The links of a run, and the order of REPLAY_BY_LINK: a thread is walked until it takes up a link
// that has not been made yet, and goes on once another thread has made it. That needs no clock.
// Memory follows the number of links. For the rest of read/ only.
#pragma once

#include "replay/walk.h"

// @threads and @selection must outlive it.
struct links *links_create(struct walker *walker, const GPtrArray *threads,
			   const struct selection *selection);
void links_destroy(struct links *links);

const struct event *links_next(struct links *links);

// The link that @event, a mark, names. It lasts as long as @links.
struct link *links_find(struct links *links, const struct event *event);
