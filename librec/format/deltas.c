#include "format/deltas.h"

#include "format/vector.h"

int64_t deltas_span(const struct encoder *encoder, const struct stream *stream)
{
	uint64_t time = encoder->head.start + encoder->elapsed;

	if (!encoder_believes(encoder, stream, time))
		return -1;
	// The ceiling's slack is left for rounding.
	u128 ns = encoder->ceiling_ns - min_u64(time, encoder->ceiling_ns) + CEILING_SLACK_NS / 2;
	u128 ticks = (ns << SCALE_SHIFT) / encoder->scale;

	return ticks > INT32_MAX ? INT32_MAX : (int64_t)ticks;
}

void deltas_put(struct encoder *encoder, struct stream *stream, const uint32_t *stamps,
		size_t count, uint8_t *deltas)
{
	for (size_t at = 0; at < count; at++) {
		if (encoder->vectors && count - at > VECTOR_DELTAS)
			at += vector_round(stamps + at, count - at - 1, deltas + at,
					   short_scale(encoder->scale), &stream->carry,
					   &encoder->elapsed);

		uint64_t delta = (uint64_t)round_delta(stamps[at + 1] - stamps[at], encoder->scale,
						       &stream->carry);

		encoder_put_delta(encoder, &deltas[at], delta);
		encoder->elapsed += delta;
	}
}
