// An application's callbacks in the recorder's place. No lane is open then, so every probe and hook
// takes its slow path and ends up here, and the recorder's own path pays nothing for it.
// Context: any thread, signal handlers included, outside a guard. errno stays.
#pragma once

#include <librec.h>
#include <stdatomic.h>

#include "common/base/bytes.h"

// The spans that are open in a thread or a task.
struct backend_stack {
	struct buffer frames;
	const struct rec_backend *task_backend; // that has been told of the task
	void *task_user;                        // outlasts the task's span, at both ends
	uint32_t task_site;
	uint32_t last_key;
};

extern const struct rec_backend *_Atomic backend;

static inline bool backend_is_on(void)
{
	// Relaxed: the callbacks are loaded again before use.
	return atomic_load_explicit(&backend, memory_order_relaxed);
}

// Inside a guard. Takes a copy of @given. Return: 0 or a negative errno.
int backend_start(const struct rec_backend *given);
// A callback that has begun may still be running afterwards.
void backend_stop(void);

// Like probe_record().
uint64_t backend_record(uint64_t record);
// @about is a span's enter, or 0 for the innermost.
void backend_values(enum rec_event event, uint32_t site, uint64_t about,
		    const struct rec_value *values, size_t count);
// The running task is resumed, or is about to be suspended.
void backend_switch(bool resumes);
// Fills in the innermost span's site and user data. Return: the id for backend_link(), or 0.
uint64_t backend_make_link(uint64_t origin[2]);
void backend_link(bool begins, uint64_t id, const uint64_t origin[2]);

// Makes a stack that is not in use that of a new task.
void backend_begin_task(struct backend_stack *of_task, uint32_t site);

// Ends the spans that are still open. The second also frees the stack.
void backend_unwind(void);
void backend_end_thread(void);
// Swaps the thread's stack with a task's.
void backend_exchange(struct backend_stack *other);
