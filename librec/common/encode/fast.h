// The encoder's fast path: records that simply nest, tail calls, and marks that are only notes.
#pragma once

#include "common/encode/encoder.h"

#define PLAIN_RUN_MAX 2048

/**
 * plain_take() - Take in a run of such records from the start of @records.
 * A chunk must be being built, and the stream must have room for PLAIN_RUN_MAX more frames.
 * Return: the bytes taken. With 0, the first record is for the general path, which would have given
 * the same steps for any of them.
 */
size_t plain_take(struct encoder *encoder, struct stream *stream, struct text records);
