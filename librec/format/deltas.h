// From the stamps of many steps to their deltas.
#pragma once

#include "format/encoder.h"

/**
 * deltas_span() - How many ticks after the stream's last stamp are sure to be believed.
 * Return: at most INT32_MAX; or -1 if even the last stamp would not be.
 */
int64_t deltas_span(const struct encoder *encoder, const struct stream *stream);

/**
 * deltas_put() - Do what encoder_advance() would for @count steps, and store their @deltas.
 * @stamps: their low 32 bits, after those of the step before. They rise within deltas_span().
 */
void deltas_put(struct encoder *encoder, struct stream *stream, const uint32_t *stamps,
		size_t count, uint8_t *deltas);
