// The encoder's fast path: records that simply nest, tail calls, and marks that change no frame.
#pragma once

#include "common/encode/encoder.h"

#define FAST_BATCH_MAX 2048

/**
 * fast_take() - Take in a batch of such records from the start of @records.
 * A chunk must be being built, and the thread must have room for FAST_BATCH_MAX more frames.
 * Return: the bytes taken. With 0, the first record is for the general path, which would have given
 * the same steps for any of them.
 */
size_t fast_take(struct encoder *encoder, struct thread_encoder *thread, struct text records);
