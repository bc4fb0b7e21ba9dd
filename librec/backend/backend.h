// An application's callbacks in the recorder's place. No ring is open then, so every probe and hook
// takes its slow path and ends up here, and the recorder's own path pays nothing for it.
#pragma once

#include "thread/flow.h"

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

// The members of a struct destination: see emit/destination.h.
uint64_t backend_record(uint64_t record);
void backend_values(enum rec_event event, uint32_t site, uint64_t about,
		    const struct rec_value *values, size_t count);
void backend_resume(struct flow *task, bool is_new);
void backend_suspend(bool ends);
void backend_make_link(struct link *link);
void backend_link(const struct link *link, bool begins);
void backend_end_thread(bool is_last);
