// The calling thread's static TLS. Every thread of the program pays for it, and a library that is
// loaded late must fit in what the loader has spare, so with rec_thread_ it stays within 128 bytes.
// It holds only what probes, hooks and guards read. The rest is in the thread's flow.
#pragma once

// Assembly includes this file too.
#define SELF_VIEW_SP 0
#define SELF_IDLE_CALLS 8
#define SELF_VIEW 12
#define SELF_WRITER 24
#define SELF_RINGS 32
#define THREAD_RSEQ_CS 16 // in struct rec_thread_
#define THREAD_SKIPPING 24
#define WRITER_LIMIT 24
#define RING_STAMP 12
#define RING_LIMIT 88
#define RING_BIAS 96
#define RING_STAMPED 124

#ifndef __ASSEMBLER__
#include "common/ring/try_write.h"
#include "recording/meter.h"
#include "thread/flow.h"

// A thunk stores through one of these, so it need not look at the thread's subtrees.
enum route {
	ROUTE_CLOSED,
	ROUTE_PLAIN,  // open unless a subtree hides
	ROUTE_INSIDE, // open only inside one that shows
	ROUTES,
};

struct self {
	uintptr_t view_sp;   // see policy/subtree.h
	uint32_t idle_calls; // of hooks that had nothing to do
	uint32_t view;       // see policy/subtree.h

	struct flow *flow;          // the one that it runs, or `no_flow`
	struct ring_writer *writer; // the flow's, while it may be used outside a guard
	struct ring *rings[ROUTES]; // its ring where thunks may use that; else a closed one
	struct module *last_module; // that module_find() gave
	void *vfork_return;
	int vfork_parent;
	struct meter meter;
	uint8_t open_routes; // a bit for each, also where there are no restartable sequences
	uint8_t parked_name; // see thread_park_name()
	bool in_sample;      // that is kept
	bool inside;         // a guard, or a back end's callback
	bool has_rseq;
	bool vforking;  // this may be the child, running in the parent's memory
	bool switching; // to or from a task
};

// Initial-exec, since any other model may call malloc at a thread's first access.
extern __thread struct self self __attribute__((tls_model("initial-exec")));

// The flow of a thread that has not needed one yet. It is empty, and read-only.
extern const struct flow no_flow;

static inline bool self_has_flow(void)
{
	return self.flow != &no_flow;
}

// The thread's own flow, under any tasks that it is running.
static inline struct flow *self_own_flow(void)
{
	struct flow *flow = self.flow;

	while (flow->outer)
		flow = flow->outer;
	return flow;
}

// Stores @record if that takes no system call: see ring_try_write(). It leaves the upper halves of
// the vector registers alone.
static inline __attribute__((always_inline)) uint64_t
self_try_write(uint64_t record, uint64_t *draft, size_t values_size)
{
	// Relaxed, and only once: a handler may change it.
	struct ring_writer *writer = __atomic_load_n(&self.writer, __ATOMIC_RELAXED);

	return writer ? ring_try_write(writer, &rec_thread_, self.has_rseq, record, draft,
				       values_size)
		      : 0;
}

// Makes room for @record if that takes no system call. Return: whether it is worth trying again.
static inline bool self_try_renew(uint64_t record)
{
	struct ring_writer *writer = __atomic_load_n(&self.writer, __ATOMIC_RELAXED);

	return writer && self.has_rseq && ring_try_renew(writer, &rec_thread_, record);
}

static inline bool self_has_route(enum route route)
{
	return self.open_routes >> route & 1;
}

// What an inline probe or a thunk does, for a thread that cannot run it. Return: the record, or 0.
static ALWAYS_INLINE uint64_t self_try_plain(uint64_t record)
{
	uint64_t draft[2];

	return self_has_route(ROUTE_PLAIN) ? self_try_write(record, draft, 0) : 0;
}

// Points the probes at the flow's ring, or at a closed one if they must not use it now. Call it
// after any change to what that depends on.
void self_aim_probes(void);
// Lets the probes use restartable sequences, if the thread has them.
void self_find_rseq(void);

// Whether any thread has ever run a task, and a traced function.
extern atomic_bool tasks_have_run, functions_have_run;

// Counts of the forks for which the flusher has listed open frames, and of stops.
extern _Atomic uint64_t fork_count, stop_count;

// Has the thread run @task, and go back to the flow that it ran before.
void self_enter_task(struct flow *task);
void self_leave_task(void);

enum sample_state sample_get(void);
void sample_set(enum sample_state state);
#endif
