#include "common/encode/deltas.h"

#include "common/encode/avx2.h"

#define HALVED_STEPS_MIN 2048
#define SAMPLES 512
// A delta that is not in the palette costs as much as halving saves on some dozens.
#define MISSES_MAX (SAMPLES / 32)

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

// A delta can have only the place that its low half gives, which makes looking it up quick.
static bool choose_palette(const uint8_t *deltas, size_t count, uint8_t palette[HALF_LONG + 1])
{
	uint16_t seen[DELTA_LONG + 1] = { 0 };
	size_t hits = 0;

	for (uint64_t i = 0; i < SAMPLES; i++)
		seen[deltas[(mix_u64(i) >> 32) * count >> 32]]++;
	for (size_t place = 0; place < HALF_LONG; place++) {
		palette[place] = (uint8_t)place;
		for (size_t delta = place; delta < DELTA_LONG; delta += HALF_LONG + 1)
			if (seen[delta] > seen[palette[place]])
				palette[place] = (uint8_t)delta;
		hits += seen[palette[place]];
	}
	return SAMPLES - hits <= MISSES_MAX;
}

static uint8_t half_of(uint8_t delta, const uint8_t *palette)
{
	return palette[delta & HALF_LONG] == delta ? delta & HALF_LONG : HALF_LONG;
}

static void put_half_longs(struct encoder *encoder, const uint8_t *halves, size_t count)
{
	struct cursor longs = cursor_of(buffer_text(&encoder->long_deltas));

	encoder->half_longs.size = 0;
	for (size_t at = 0; at < count; at += 16) {
		uint64_t bits = load_u64((const char *)halves + at / 2);

		bits &= bits >> 2;
		for (bits &= bits >> 1 & 0x1111111111111111; bits; bits &= bits - 1) {
			uint64_t delta = encoder->deltas[at + (size_t)__builtin_ctzll(bits) / 4];

			buffer_put_varint(
				&encoder->half_longs,
				delta + (delta == DELTA_LONG ? cursor_varint(&longs) : 0));
		}
	}
}

bool deltas_halve(struct encoder *encoder)
{
	const uint8_t *deltas = encoder->deltas, *palette = encoder->palette;
	size_t count = encoder->head.steps, size = (count + 1) / 2;

	if (count < HALVED_STEPS_MIN || !choose_palette(deltas, count, encoder->palette))
		return false;
	encoder->halves.size = 0;

	uint8_t *halves = buffer_reserve(&encoder->halves, size + sizeof(uint64_t));

	if (!halves)
		return false;
	for (size_t at = encoder->vectors ? avx2_halve(deltas, count, palette, halves) : 0;
	     at < count; at += 2)
		halves[at / 2] =
			(uint8_t)(half_of(deltas[at], palette) |
				  (at + 1 < count ? half_of(deltas[at + 1], palette) << 4 : 0));
	memset(halves + size, 0, sizeof(uint64_t));
	encoder->halves.size = size;
	put_half_longs(encoder, halves, count);
	return !encoder->half_longs.failed;
}
