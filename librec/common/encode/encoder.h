// The encoder turns ring records into chunks. The flusher runs it, and so does whoever reads a
// dead process's rings. It calls neither malloc nor stdio.
//
// This file builds chunks out of steps. records.c turns records into steps: the common ones by
// fast.c, and the others by nesting.c.
#pragma once

#include "common/encode/state.h"

// Return: false if out of memory; encoder_deinit() is due either way.
bool encoder_init(struct encoder *encoder, enum timing timing);
void encoder_deinit(struct encoder *encoder);

// Whether memory ran out at any time: then `out` must not be used.
static inline bool encoder_failed(const struct encoder *encoder)
{
	return encoder->out.failed;
}

// Adds log entries to `out`. @end is the log's size after them, or 0: see struct log_head.
void encoder_put_log(struct encoder *encoder, struct text entries, uint64_t end);

// Closes the chunk being built, if any. Due before turning to another thread.
void encoder_finish(struct encoder *encoder, struct thread_encoder *thread);

// Makes sure that a chunk is being built, with room for the steps of any one record.
void encoder_prepare(struct encoder *encoder, struct thread_encoder *thread);

// Moves the chunk's time on to @ticks, and returns the next step's delta. May start a new chunk.
uint64_t encoder_advance(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks);

void encoder_step(struct encoder *encoder, const struct thread_encoder *thread, uint32_t code,
		  uint64_t delta);
void encoder_mark(struct encoder *encoder, const struct thread_encoder *thread, uint64_t delta,
		  enum mark_kind kind, uint32_t site, uint64_t count, struct text values);

void thread_encoder_init(struct thread_encoder *thread, uint64_t ring);
void thread_encoder_deinit(struct thread_encoder *thread);

// Makes room for @more open frames. Return: false if out of memory.
static inline bool reserve_frames(struct thread_encoder *thread, size_t more)
{
	thread->frames.size =
		thread->frames.data ? (thread->depth + 1) * sizeof(struct open_frame) : 0;
	return buffer_reserve(&thread->frames, (more + 1) * sizeof(struct open_frame));
}
