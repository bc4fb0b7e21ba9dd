// A handoff is work that a call handed to another thread or to a task, by a link. This follows
// handoffs through a replay in order of time, for as long as their calls are open.
#pragma once

#include "model/paths.h"

// The call that some work belongs to, and the call path at which it is done or was handed over.
struct handoff {
	const struct thread *owner; // the call's thread; NULL if this is part of no call
	uint64_t until;             // the call's end
	uint32_t path;
	bool slow; // the consumer's
};

// The handoffs' frames are added to @paths, below those that handed them over.
struct handoffs *handoffs_create(const struct query *query, struct paths *paths);

/**
 * handoffs_take() - Follow @event. Give it every one.
 * @own: where the thread is in a call of its own, or NULL.
 * @ran: gets the handoff that the thread has been on since its last event.
 * Return: how long the call of @ran was open meanwhile; 0 if there is none.
 */
uint64_t handoffs_take(struct handoffs *handoffs, const struct event *event,
		       const struct handoff *own, struct handoff *ran);
