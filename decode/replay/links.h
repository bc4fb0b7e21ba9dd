// The link tracker: which link each thread is under, as its events go by.
//
// A link hands work from one span to another thread or to a task. A thread is under a link from
// its MARK_LINK until its MARK_UNLINK, or until the exit of the frame that took the link up. Spans
// directly under that frame are logical children of the span in which the link was made.
#pragma once

#include "base/pairs.h"
#include "replay/event.h"

// Where a link was made. Only REPLAY_BY_LINK gives these, and they last as long as the replay.
struct link {
	struct pair key;             // the trace's index, and the link's id
	const struct thread *thread; // NULL until it is made
	uint64_t user;               // the consumer's; zero at MARK_LINK_MADE
	// For replay/ only:
	uint32_t depth, state; // of the selected frame that made it
	GList *waiting;        // the threads that cannot go on until it is made
};

struct taken_link {
	struct taken_link *outer; // the one that was taken up before it
	uint64_t id;
	uint32_t depth; // of the stack at its MARK_LINK
	// Set by a walk that goes by link:
	uint32_t selected_depth;
	const struct link *link;
};

struct links {
	GPtrArray *taken; // by thread index: its innermost struct taken_link, or NULL
	GHashTable *made; // struct link; filled by a walk that goes by link
};

struct links *links_create(void);
void links_destroy(struct links *links);

// Give it every exit and every mark of the replay. It ignores enters.
void links_take(struct links *links, const struct event *event);

// The link that @thread took up last and is still under, or NULL.
static inline struct taken_link *links_innermost(const struct links *links,
						 const struct thread *thread)
{
	return thread->index < links->taken->len ? links->taken->pdata[thread->index] : NULL;
}

// The link that @event, an enter or a mark, is directly under, or NULL.
static inline const struct taken_link *links_above(const struct links *links,
						   const struct event *event)
{
	const struct taken_link *taken = links_innermost(links, event->thread);

	return taken && taken->depth == event_depth_above(event) ? taken : NULL;
}
