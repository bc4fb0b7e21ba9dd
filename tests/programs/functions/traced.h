// For programs whose call trees must be the same under every compiler and optimization level.
#pragma once

#include <string.h>

#ifdef __clang__
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif
#define UNTRACED __attribute__((no_instrument_function))

// Work that the compiler cannot see through. After a call, it prevents a tail call.
#define WORK() __asm__ volatile("" ::: "memory")

#define LEAF(name)                  \
	KEPT static void name(void) \
	{                           \
		WORK();             \
	}

// In main(): calls @name if that is the first argument.
#define SCENE(name)                                \
	if (argc > 1 && !strcmp(argv[1], #name)) { \
		name();                            \
		WORK();                            \
		return 0;                          \
	}
