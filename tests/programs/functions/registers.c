// Arguments, results and errno must pass through every path of a hook unchanged.
#include <complex.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "traced.h"

#define CHECK(condition)                              \
	do {                                          \
		if (!(condition) || errno != EDOM) {  \
			puts("changed: " #condition); \
			return 1;                     \
		}                                     \
	} while (0)

#ifdef __AVX512F__
typedef double wide __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef double wide __attribute__((vector_size(32)));
#else
typedef double wide __attribute__((vector_size(16)));
#endif
#define LANES (int)(sizeof(wide) / sizeof(double))

KEPT static wide add_vectors(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h)
{
	return a + b + c + d + e + f + g + h;
}

static __typeof__(add_vectors) *volatile vector_pointer = add_vectors;

KEPT static wide pass_vectors(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h)
{
	return vector_pointer(a, b, c, d, e, f, g, h);
}

KEPT static __int128 add_integers(long a, long b, long c, long d, long e, long f)
{
	return (__int128)(a + 2 * b + 3 * c) << 64 | (4 * d + 5 * e + 6 * f);
}

KEPT static __int128 pass_integers(long a, long b, long c, long d, long e, long f)
{
	return add_integers(a, b, c, d, e, f);
}

KEPT static long double complex make_complex(long double real, long double imaginary)
{
	return __builtin_complex(real, imaginary);
}

KEPT static double add_variadic(int count, ...)
{
	double sum = 0;
	va_list list;

	va_start(list, count);
	while (count--)
		sum += va_arg(list, double);
	va_end(list);
	return sum;
}

int main(void)
{
	wide unit;

	for (int lane = 0; lane < LANES; lane++)
		unit[lane] = lane + 1;
	errno = EDOM;
	for (long i = 0; i < 30000; i++) {
		wide sum = pass_vectors(unit, 2 * unit, 3 * unit, 4 * unit, 5 * unit, 6 * unit,
					7 * unit, (double)i * unit);
		long double complex pair = make_complex(i + 0.5L, -i);

		for (int lane = 0; lane < LANES; lane++)
			CHECK(sum[lane] == (double)(28 + i) * (lane + 1));
		CHECK(pass_integers(i, 1, 2, 3, 4, i) == ((__int128)(i + 8) << 64 | (32 + 6 * i)));
		CHECK(creall(pair) == i + 0.5L && cimagl(pair) == -i);
		CHECK(add_variadic(2, 0.25, (double)i) == (double)i + 0.25);
	}
	puts("unchanged");
	return 0;
}
