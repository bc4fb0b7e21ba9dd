// A task is a thread's worth of state that real threads take turns to hold: a lane, and so a ring
// and a stack of its own, with its subtrees and contexts. Resuming swaps these with the thread's,
// and suspending swaps them back, so the probes know nothing of tasks.
//
// Ordering:
//	task_release:A  task_acquire:A   all that one thread did in a task, before the next goes on
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "common/encode/encoder.h"
#include "policy/context.h"
#include "policy/subtree.h"

// At one time. Each takes one of the RING_MAX rings.
#define TASK_MAX 30000

struct task {
	_Atomic uint64_t state; // its handle, plus TASK_RUNNING; 0 while it is free
	_Atomic uint32_t next_free;
	uint32_t uses;
	bool sampled_out;
	bool announced; // its last resume, so the suspend that follows must be too
	char name[THREAD_NAME_MAX];

	// Its own while it is suspended. While it runs, those of whoever resumed it.
	struct task *outer;
	struct lane *lane;
	struct subtrees subtrees;
	struct contexts contexts;
	struct backend_stack stack;
	struct overrun unseen;
};

// Suspends the tasks that the calling thread is running, as it exits.
void tasks_suspend_all(void);

// In a forked child, whose lanes are gone. Return: whether tasks may have spans open.
bool tasks_forget_lanes(void);
