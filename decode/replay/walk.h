// A walk gives the selected events of one thread. It filters what a scan gives. Its memory grows
// with the depth of the stack, and never with the number of events.
#pragma once

#include "replay/walker.h"

// @walker and @selection must outlive the walk.
struct walk *walk_create(struct walker *walker, const struct thread *thread,
			 const struct selection *selection);
void walk_destroy(struct walk *walk);

// The next event, valid until the next call, or NULL at the end.
const struct event *walk_next(struct walk *walk);

// Whether the walk has stopped only because a followed trace holds no more yet.
bool walk_may_go_on(const struct walk *walk);

// Whether its task is suspended after the last event, or before the first.
bool walk_is_suspended(const struct walk *walk);

// For replay/ only. The scan under @walk, or NULL if the fast loop must not read it.
struct scan *walk_plain_scan(struct walk *walk);

// As the `clocks` of an event.
struct shares walk_clocks(const struct walk *walk);
