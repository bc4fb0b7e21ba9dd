// A *flow* is all that the library knows about one line of execution: a thread, or a task that
// threads take turns to run. A thread runs one flow at a time, so a task switch swaps one pointer.
// Only the thread that runs a flow touches it, and that thread's signal handlers.
#pragma once

#include "common/config/filter.h"
#include "common/format/chunk.h"
#include "recording/recording.h"

enum sample_state {
	SAMPLE_OUTSIDE, // of any span that sampling chooses among
	SAMPLE_KEPT,
	SAMPLE_SKIPPED,
};

// An open call that began a subtree rule's subtree, or a sample: see policy/subtree.h.
struct root {
	uintptr_t sp;
	uint32_t site, rank;
	uint32_t repeats; // calls of the same site that are open inside this one
	bool samples;     // sampling made its choice here
	bool by_hand;     // so its exit will come, whatever changes
	bool skips;       // sampling has left it out
};

// Only a root that outranks those around it matters, so ranks rise and the depth is bounded.
struct subtrees {
	uint32_t epoch, depth;
	bool hides, shows; // the innermost root does
	struct root roots[FILTER_SUBTREE_RANKS_MAX + 1];
};

// See policy/context.h.
struct context {
	uint64_t trace[2]; // zeroes outside any
	enum sample_state sample;
	bool is_random; // the trace id, by the word of whoever made it
};

// The outermost and the innermost ones are remembered. In those between, no trace is known.
#define CONTEXT_DEPTH_MAX 4

struct contexts {
	uint64_t trace[2];
	bool is_random;
	uint32_t depth;
	struct {
		uint64_t owner;
		struct context before;
	} saved[CONTEXT_DEPTH_MAX];
};

// What rec_link_create() has made: see sources/manual/link.c.
struct link {
	uint64_t id; // 0 if nothing was told of it; odd if a back end was
	uint64_t origin[2];
};

// The spans that are open for a back end: see backend/backend.c.
struct backend_stack {
	struct buffer frames, spans;
	size_t depth;
	uint64_t next_id;
	const struct rec_backend *task_backend; // that has been told of the task
	void *task_user;                        // outlasts the task's span, at both ends
};

// A call that has jumped to other code, and whose result is wanted: see emit/values.c.
struct awaited {
	uintptr_t sp; // 0 if the slot is free
	const struct loads *loads;
	uint32_t site;
};

#define AWAITED_MAX 16

#define TASK_RUNNING 1

struct flow {
	struct producer *producer;    // read it with flow_producer()
	struct flow *outer;           // the one that resumed this task, while it runs
	_Atomic uint64_t handle;      // a task's, plus TASK_RUNNING; 0 for a thread or a free task
	bool named;                   // by the program
	bool is_past_limit;           // a task that may not have a ring
	bool sampled_out;             // a task that sampling has left out
	bool announced;               // its last resume, so the suspend that follows must be too
	unsigned char exit_rounds;    // of thread-exit destructors
	uint32_t site;                // a task's, or 0 if its span is hidden
	uint64_t number, numbered_in; // its number in the trace, and the recording that gave it
	char name[THREAD_NAME_MAX];
	uintptr_t roomy_sp;    // a stack pointer that it has had, far from any signal stack
	struct overrun unseen; // what it dropped with no ring to say so in

	// See flush/heritage.h.
	struct text inherited; // the enters that were open at the fork, innermost first
	uint64_t inherited_at; // `stop_count` then. They are of no use to a later recording
	uint64_t still_since;  // `fork_count` when it last ran, or see flow_hold_still()

	// While it runs, these three are in struct self.
	enum sample_state sample;
	uint32_t view;
	uintptr_t view_sp;
	uint64_t parked_skips; // a thread's rec_thread_.skips, inside a sample that is kept

	struct subtrees subtrees;
	struct contexts contexts;
	struct backend_stack backend;
	struct awaited awaited[AWAITED_MAX];
};

// A fork wipes the producers, and the flow's may be another's by now.
static inline struct producer *flow_producer(const struct flow *flow)
{
	return flow->producer && flow->producer->owner == flow ? flow->producer : NULL;
}

// The flow records nothing for now. If its ring ends with an overrun, the flusher has yet to hear
// what that did to its stack, so no child may inherit that.
static inline void flow_hold_still(struct flow *flow, uint64_t forks)
{
	const struct producer *producer = flow_producer(flow);
	bool is_unknown =
		producer_has_begun(producer) && ring_pending_overrun(producer->writer.ring);

	flow->still_since = is_unknown ? UINT64_MAX : forks;
}

// Makes @flow that of a new thread or task. It keeps its producer and its memory.
static inline void flow_reset(struct flow *flow)
{
	if (flow_producer(flow))
		producer_hand_over(flow->producer);
	flow->outer = NULL;
	flow->contexts.is_random = flow->subtrees.hides = flow->subtrees.shows = flow->named =
		flow->announced = false;
	flow->number = flow->numbered_in = flow->inherited.size = flow->exit_rounds = 0;
	flow->unseen = (struct overrun){ 0 };
	flow->roomy_sp = 0;
	flow->sample = SAMPLE_OUTSIDE;
	flow->view_sp = UINTPTR_MAX;
	flow->view = flow->subtrees.depth = flow->contexts.depth = 0;
	flow->contexts.trace[0] = flow->contexts.trace[1] = 0;
	for (size_t i = 0; i < AWAITED_MAX; i++)
		flow->awaited[i].sp = 0;
	flow->backend.depth = 0;
	flow->backend.task_backend = NULL;
}
