// A replay gives the selected events of all the selected threads of a run. Take them one at a time
// with replay_next(), or faster with replay_visit() from replay/visit.h.
#pragma once

#include "replay/walk.h"

enum replay_order {
	REPLAY_BY_THREAD, // one thread after another: the fastest
	REPLAY_BY_TIME, // threads interleaved; by thread in a logical run, which has no shared time
	// The logical tree: links are made before they are taken up, and the selection follows
	// them. The thread changes only after its end or a MARK_LINK.
	REPLAY_BY_LINK,
};

// The members are for replay/ only.
struct replay {
	struct walk *walk; // gives the next events until it ends; NULL if threads are interleaved
	struct scan *scan; // walk_plain_scan() of that walk, or NULL
	struct scheduler *scheduler; // chooses what comes after it; NULL if nothing does
};

// @walker and @selection must outlive the replay. It begins a new pass of @walker.
struct replay *replay_create(struct walker *walker, const struct run *run,
			     const struct selection *selection, enum replay_order order);
void replay_destroy(struct replay *replay);

// A replay of what is left of @walk. It is not to be destroyed.
static inline struct replay replay_of_walk(struct walk *walk)
{
	return (struct replay){ walk, walk_plain_scan(walk) };
}

const struct event *replay_next_slowly(struct replay *replay);

// The next event of any selected thread, valid until the next call, or NULL at the end.
static inline const struct event *replay_next(struct replay *replay)
{
	const struct event *event = replay->walk ? walk_next(replay->walk) : NULL;

	return likely(event) ? event : replay_next_slowly(replay);
}

// After replay_next() has given NULL and run_update() has run, lets it give what is new. Spans that
// are open in a followed trace stay open meanwhile. The selection must not look ahead.
void replay_resume(struct replay *replay);
