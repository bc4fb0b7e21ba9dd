// The linker's --wrap sends the module's jumps here, so that the trace says where each one lands.
#include "sources/hooks/abi.h"

#define WRAP_JUMP(name)                                        \
	_Noreturn void __real_##name(void *buffer, int value); \
	_Noreturn void __wrap_##name(void *buffer, int value); \
	void __wrap_##name(void *buffer, int value)            \
	{                                                      \
		rec_longjmp_(buffer);                          \
		__real_##name(buffer, value);                  \
	}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
