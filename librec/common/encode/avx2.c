#include "common/encode/avx2.h"

#include "common/clock/timescale.h"
#include "common/format/chunk.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i load(const void *at)
{
	return _mm256_loadu_si256(at);
}

// Whether each of four @enters, and the same of the @exits, is a call that is plain under @parent.
AVX2 static inline bool are_leaves(__m256i enters, __m256i exits, uint64_t parent, __m256i *codes)
{
	const __m256i one = _mm256_set1_epi64x(1),
		      above = _mm256_set1_epi64x((long long)(parent & ~(uint64_t)UINT32_MAX));
	const __m256i no_enter = _mm256_set1_epi64x(RECORD_KIND_MASK & ~RECORD_FUNCTION);
	const __m256i both_functions = _mm256_set1_epi64x((long long)(parent & RECORD_FUNCTION));
	__m256i sites = _mm256_srli_epi64(_mm256_slli_epi64(enters, 32), 32 + RECORD_SITE_SHIFT);
	// A function whose stack pointer is not below its parent's may have jumped.
	__m256i below = _mm256_srli_epi64(_mm256_sub_epi64(enters, above), 63 - 1);
	__m256i odd = _mm256_xor_si256(_mm256_add_epi64(enters, one), exits);

	odd = _mm256_or_si256(odd, _mm256_and_si256(enters, no_enter));
	odd = _mm256_or_si256(odd, _mm256_cmpeq_epi64(sites, _mm256_setzero_si256()));
	odd = _mm256_or_si256(odd,
			      _mm256_andnot_si256(below, _mm256_and_si256(enters, both_functions)));
	// The high half of each lane is zero, which is the code of the exit.
	*codes = _mm256_add_epi64(sites, one);
	return _mm256_testz_si256(odd, odd);
}

// The 16 bytes at @at, and those @apart from them.
AVX2 static inline __m256i load_two(const char *at, size_t apart)
{
	return _mm256_loadu2_m128i((const void *)(at + apart), (const void *)at);
}

AVX2 size_t avx2_take_leaves(const char *records, size_t count, uint64_t parent, uint32_t *codes)
{
	size_t at = 0;

	for (; at + 8 <= count; at += 8, records += 64) {
		__m256i even = load_two(records, 32), odd = load_two(records + 16, 32), calls;

		__builtin_prefetch(records + PREFETCH_BYTES);
		if (!are_leaves(_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd),
				parent, &calls))
			break;
		_mm256_storeu_si256((void *)(codes + at), calls);
	}
	return at;
}

AVX2 size_t avx2_take_timed_leaves(const char *records, size_t count, uint64_t parent,
				   uint32_t *codes, uint32_t *stamps, uint64_t ticks,
				   uint64_t ticks_max)
{
	size_t at = 0;

	for (; at + 8 <= count; at += 8, records += 128) {
		__m256i even_enters = load_two(records, 64),
			even_exits = load_two(records + 16, 64);
		__m256i odd_enters = load_two(records + 32, 64),
			odd_exits = load_two(records + 48, 64);
		__m256i starts = _mm256_unpackhi_epi64(even_enters, odd_enters);
		__m256i ends = _mm256_unpackhi_epi64(even_exits, odd_exits), calls;
		__m256i before = _mm256_blend_epi32(_mm256_permute4x64_epi64(ends, 0x90),
						    _mm256_set1_epi64x((long long)ticks), 3);
		__m256i gaps = _mm256_or_si256(_mm256_sub_epi64(starts, before),
					       _mm256_sub_epi64(ends, starts));
		uint64_t last = load_u64(records + 120);

		__builtin_prefetch(records + PREFETCH_BYTES);
		__builtin_prefetch(records + PREFETCH_BYTES + 64);
		if (!_mm256_testz_si256(gaps, _mm256_set1_epi64x(~(long long)INT32_MAX)) ||
		    last < ticks || last > ticks_max ||
		    !are_leaves(_mm256_unpacklo_epi64(even_enters, odd_enters),
				_mm256_unpacklo_epi64(even_exits, odd_exits), parent, &calls))
			break;
		_mm256_storeu_si256((void *)(codes + at), calls);
		_mm256_storeu_si256((void *)(stamps + at),
				    _mm256_blend_epi32(starts, _mm256_slli_epi64(ends, 32), 0xaa));
		ticks = last;
	}
	return at;
}

// Each lane plus all before it.
AVX2 static inline __m256i running_sums(__m256i lanes)
{
	lanes = _mm256_add_epi32(lanes, _mm256_slli_si256(lanes, 4));
	lanes = _mm256_add_epi32(lanes, _mm256_slli_si256(lanes, 8));

	__m256i halves = _mm256_shuffle_epi32(lanes, 0xff);

	return _mm256_add_epi32(lanes, _mm256_permute2x128_si256(halves, halves, 0x08));
}

AVX2 static inline __m256i all(uint32_t value)
{
	return _mm256_set1_epi32((int)value);
}

AVX2 static inline uint64_t sum_of(__m256i lanes)
{
	return (uint32_t)_mm256_extract_epi32(running_sums(lanes), 7);
}

AVX2 size_t avx2_round(const uint32_t *stamps, size_t count, uint8_t *deltas, uint64_t scale,
		       int64_t *carry, uint64_t *sum)
{
	const uint32_t exact_max = (DELTA_LONG - 1u) << CARRY_SHIFT;
	const __m256i scales = all((uint32_t)scale),
		      places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
	const __m256i ticks_max =
		all((uint32_t)min_u64(exact_max / max_u64(scale, 1), FEW_TICKS - 1));
	__m256i carries = all((uint32_t)*carry), sums = _mm256_setzero_si256();
	size_t at = 0;

	for (; at + AVX2_DELTAS <= count; at += AVX2_DELTAS) {
		__m256i ticks = _mm256_sub_epi32(load(stamps + at + 1), load(stamps + at));
		__m256i exact = _mm256_mullo_epi32(ticks, scales);
		__m256i whole =
			_mm256_srli_epi32(_mm256_add_epi32(exact, all(CARRY_HALF)), CARRY_SHIFT);
		__m256i own = _mm256_sub_epi32(exact, _mm256_slli_epi32(whole, CARRY_SHIFT));
		__m256i over = running_sums(own), after = _mm256_add_epi32(carries, over);
		__m256i odd = _mm256_or_si256(after, _mm256_cmpgt_epi32(ticks, ticks_max));
		__m128i halves = _mm_packus_epi32(_mm256_castsi256_si128(whole),
						  _mm256_extracti128_si256(whole, 1));

		_mm_storel_epi64((void *)(deltas + at), _mm_packus_epi16(halves, halves));
		if (unlikely(!_mm256_testz_si256(odd, all(-CARRY_RANGE)))) {
			__m256i even = _mm256_cmpeq_epi32(_mm256_and_si256(odd, all(-CARRY_RANGE)),
							  all(0));
			uint32_t steps =
				(uint32_t)__builtin_ctz(~(uint32_t)_mm256_movemask_epi8(even)) / 4;

			carries = _mm256_permutevar8x32_epi32(_mm256_sub_epi32(after, own),
							      all(steps));
			sums = _mm256_add_epi32(
				sums,
				_mm256_and_si256(whole, _mm256_cmpgt_epi32(all(steps), places)));
			at += steps;
			break;
		}
		carries = _mm256_add_epi32(carries, _mm256_permutevar8x32_epi32(over, all(7)));
		sums = _mm256_add_epi32(sums, whole);
	}
	*carry = _mm256_cvtsi256_si32(carries);
	*sum += sum_of(sums);
	return at;
}

AVX2 size_t avx2_halve(const uint8_t *deltas, size_t count, const uint8_t *palette, uint8_t *halves)
{
	const __m256i table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)palette));
	const __m256i low = _mm256_set1_epi8(HALF_LONG), weights = _mm256_set1_epi16(16 << 8 | 1);
	size_t at = 0;

	for (; at + 32 <= count; at += 32) {
		__m256i bytes = load(deltas + at), places = _mm256_and_si256(bytes, low);
		__m256i hits = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, places), bytes);
		__m256i pairs =
			_mm256_maddubs_epi16(_mm256_blendv_epi8(low, places, hits), weights);

		_mm_storeu_si128((void *)(halves + at / 2),
				 _mm_packus_epi16(_mm256_castsi256_si128(pairs),
						  _mm256_extracti128_si256(pairs, 1)));
	}
	return at;
}

AVX2 size_t avx2_narrow(uint32_t *codes, size_t count)
{
	const __m256i byte_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
	__m256i bits = _mm256_setzero_si256();
	char *to = (char *)codes;

	for (size_t at = 0; at < count; at += 16)
		bits = _mm256_or_si256(bits,
				       _mm256_or_si256(load(codes + at), load(codes + at + 8)));
	if (!_mm256_testz_si256(bits, _mm256_set1_epi32(~UINT16_MAX)))
		return sizeof(uint32_t);

	bool bytes = _mm256_testz_si256(bits, _mm256_set1_epi32(~UINT8_MAX));

	for (size_t at = 0; at < count; at += 32) {
		__m256i low = _mm256_packus_epi32(load(codes + at), load(codes + at + 8));
		__m256i high = _mm256_packus_epi32(load(codes + at + 16), load(codes + at + 24));

		if (bytes) {
			_mm256_storeu_si256((void *)(to + at),
					    _mm256_permutevar8x32_epi32(
						    _mm256_packus_epi16(low, high), byte_order));
		} else {
			_mm256_storeu_si256((void *)(to + 2 * at),
					    _mm256_permute4x64_epi64(low, 0xd8));
			_mm256_storeu_si256((void *)(to + 2 * at + 32),
					    _mm256_permute4x64_epi64(high, 0xd8));
		}
	}
	return bytes ? sizeof(uint8_t) : sizeof(uint16_t);
}

#endif
