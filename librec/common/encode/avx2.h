// The parts of the encoder that AVX2 makes faster. Each has a portable twin that gives the same
// bytes.
#pragma once

#include "common/base/bytes.h"

// Records come from another core's cache, which can take over 200 ns.
#define PREFETCH_BYTES 3072

// The functions may be called only if this is true. Elsewhere they do not even exist.
#ifdef __x86_64__
#define avx2_is_usable() (__builtin_cpu_init(), __builtin_cpu_supports("avx2"))
#else
#define avx2_is_usable() false
#pragma weak avx2_take_leaves
#pragma weak avx2_take_timed_leaves
#pragma weak avx2_round
#pragma weak avx2_halve
#pragma weak avx2_narrow
#endif

/**
 * avx2_take_leaves() - Take in calls that call nothing, as a loop makes them, eight records at a
 * time. They leave the frames as they are.
 * @records: @count logical ones. @parent is the enter of the innermost open frame.
 * Return: how many were taken, and given their @codes.
 */
size_t avx2_take_leaves(const char *records, size_t count, uint64_t parent, uint32_t *codes);

// The same for timed ones, which get `stamps` too. Those must rise from @ticks to at most
// @ticks_max.
size_t avx2_take_timed_leaves(const char *records, size_t count, uint64_t parent, uint32_t *codes,
			      uint32_t *stamps, uint64_t ticks, uint64_t ticks_max);

#define AVX2_DELTAS 8

/**
 * avx2_round() - deltas_put(), AVX2_DELTAS at a time, up to a step that is long or pays back.
 * @scale: a short_scale(). The deltas are added to @sum.
 * Return: how many were done.
 */
size_t avx2_round(const uint32_t *stamps, size_t count, uint8_t *deltas, uint64_t scale,
		  int64_t *carry, uint64_t *sum);

// The first part of the `halves` of a palette. Return: for how many deltas, an even number.
size_t avx2_halve(const uint8_t *deltas, size_t count, const uint8_t *palette, uint8_t *halves);

// Stores @count codes, a multiple of 32, in place in the fewest bytes each. Return: that number.
size_t avx2_narrow(uint32_t *codes, size_t count);
