#include "thread/xsave.h"

#ifdef __x86_64__
// arch_call_saved() is in xsave_x86_64.S.
#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

#define XCR0_AVX 4
#define XCR0_AVX512 0xe0

// Bytes that arch_call_saved() needs for xsave, or 0 if there is only fxsave.
uint64_t arch_xsave_size;

void arch_init(void)
{
	static bool done;
	unsigned a, b, c, d;

	if (!done && __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE) {
		__asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
		arch_xsave_size = a & XCR0_AVX512 ? 2688 : a & XCR0_AVX ? 832 : 0;
	}
	done = true;
}
#else
// The portable hooks are ordinary calls, so the compiler has saved what it needs.
void arch_init(void)
{
}

void arch_call_saved(void (*work)(void *), void *argument)
{
	work(argument);
}
#endif
