// Turns a thread's records into steps. The encoder keeps the thread's open frames, so the steps
// always nest: an exit closes the innermost frame, and all else that happens to a stack is a mark.
#pragma once

#include "common/encode/encoder.h"
#include "common/ring/ring.h"

/**
 * records_encode() - Take in the whole records of @piece.
 * Return: false at a record that no probe can have written.
 */
bool records_encode(struct encoder *encoder, struct thread_encoder *thread,
		    const struct ring_piece *piece);

// Likewise for the overrun that a ring ends with.
void records_encode_overrun(struct encoder *encoder, struct thread_encoder *thread,
			    const struct overrun *overrun);

// Makes @thread what it was after the chunk with @head was written. Give it every chunk in order.
void thread_encoder_resume(struct thread_encoder *thread, const struct chunk_head *head);

// Adds a MARK_SCHED for @stored, at @ticks.
void records_encode_sample(struct encoder *encoder, struct thread_encoder *thread,
			   struct ring_sample stored, uint64_t ticks);
