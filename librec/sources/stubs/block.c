// The hook of -fsanitize-coverage=trace-pc. Each module has its own, so that every call of it is
// direct, and `rectrace cover` can find them all in the file.
#include "recording/gate.h"
#include "sources/hooks/abi.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's name
void __sanitizer_cov_trace_pc(void);

void __sanitizer_cov_trace_pc(void)
{
	// Before the module's first constructor, neither it nor the thread may be set up.
	if (rec_shadow_ && gate_load())
		rec_block_((uintptr_t)__builtin_return_address(0),
			   (uintptr_t)__sanitizer_cov_trace_pc);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
