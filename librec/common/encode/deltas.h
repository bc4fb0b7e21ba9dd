// The column of deltas, many steps at a time.
#pragma once

#include "common/encode/encoder.h"

/**
 * deltas_span() - How many ticks after the thread's last stamp are sure to be believed.
 * Return: at most INT32_MAX; or -1 if even the last stamp would not be.
 */
int64_t deltas_span(const struct encoder *encoder, const struct thread_encoder *thread);

/**
 * deltas_put() - Do what encoder_advance() would for @count steps, and store their @deltas.
 * @stamps: their low 32 bits, after those of the step before. They rise within deltas_span().
 */
void deltas_put(struct encoder *encoder, struct thread_encoder *thread, const uint32_t *stamps,
		size_t count, uint8_t *deltas);
