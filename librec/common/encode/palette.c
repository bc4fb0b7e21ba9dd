#include "common/encode/palette.h"

#include "common/encode/avx2.h"

#define HALVED_STEPS_MIN 2048
#define SAMPLES 512
// A delta that is not in the palette costs as much as halving saves on some dozens.
#define MISSES_MAX (SAMPLES / 32)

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

static void put_longs(struct palette *palette, const uint8_t *deltas, size_t count,
		      struct cursor longs)
{
	palette->longs.size = 0;
	for (size_t at = 0; at < count; at += 16) {
		uint64_t bits = load_u64((const char *)palette->halves.data + at / 2);

		bits &= bits >> 2;
		for (bits &= bits >> 1 & 0x1111111111111111; bits; bits &= bits - 1) {
			uint64_t delta = deltas[at + (size_t)__builtin_ctzll(bits) / 4];

			buffer_put_varint(
				&palette->longs,
				delta + (delta == DELTA_LONG ? cursor_varint(&longs) : 0));
		}
	}
}

bool palette_apply(struct palette *palette, struct text column, struct text long_column,
		   bool vectors)
{
	const uint8_t *deltas = (const uint8_t *)column.data, *chosen = palette->deltas;
	size_t count = column.size, size = (count + 1) / 2;

	if (count < HALVED_STEPS_MIN || !choose_palette(deltas, count, palette->deltas))
		return false;
	palette->halves.size = 0;

	uint8_t *halves = buffer_reserve(&palette->halves, size + sizeof(uint64_t));

	if (!halves)
		return false;
	for (size_t at = vectors ? avx2_halve(deltas, count, chosen, halves) : 0; at < count;
	     at += 2)
		halves[at / 2] =
			(uint8_t)(half_of(deltas[at], chosen) |
				  (at + 1 < count ? half_of(deltas[at + 1], chosen) << 4 : 0));
	memset(halves + size, 0, sizeof(uint64_t));
	palette->halves.size = size;
	put_longs(palette, deltas, count, cursor_of(long_column));
	return !palette->longs.failed;
}
