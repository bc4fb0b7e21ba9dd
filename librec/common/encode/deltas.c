#include "common/encode/deltas.h"

#include "common/encode/avx2.h"

int64_t deltas_span(const struct encoder *encoder, const struct thread_encoder *thread)
{
	uint64_t time = encoder->head.start + encoder->elapsed;

	if (!encoder_believes(encoder, thread, time))
		return -1;
	// Half of the ceiling's slack is left for rounding.
	uint64_t ns =
		encoder->ceiling_ns - min_u64(time, encoder->ceiling_ns) + CEILING_SLACK_NS / 2;
	uint64_t ticks =
		(min_u64(ns, UINT32_MAX) << CARRY_SHIFT) / (short_scale(encoder->scale) + 1);

	return (int64_t)min_u64(ticks, INT32_MAX);
}

void deltas_put(struct encoder *encoder, struct thread_encoder *thread, const uint32_t *stamps,
		size_t count, uint8_t *deltas)
{
	for (size_t at = 0; at < count; at++) {
		if (encoder->vectors && count - at > AVX2_DELTAS)
			at += avx2_round(stamps + at, count - at - 1, deltas + at,
					 short_scale(encoder->scale), &thread->carry,
					 &encoder->elapsed);

		uint64_t delta = (uint64_t)round_delta(stamps[at + 1] - stamps[at], encoder->scale,
						       &thread->carry);

		encoder_put_delta(encoder, &deltas[at], delta);
		encoder->elapsed += delta;
	}
}
