// Entering a hand-written span, in two steps, for those who have something to record in between.
#pragma once

#include <librec.h>

// A span whose enter is not recorded has this for its key. A position is never odd.
#define SPAN_UNRECORDED 1

#ifdef __riscv
// The same there, in a function without "...". Clang 14 crashes on the other form.
#define CALLER_SP() ((uintptr_t)__builtin_frame_address(0))
#else
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#endif

struct admission {
	uint32_t site;
	bool is_root; // of a subtree or a sample, so its exit must come to the library
	bool shows;
};

// Asks the filter and sampling about a call of @site, which may be 0, at the stack pointer @sp.
struct admission span_admit(uint32_t site, uintptr_t sp);
rec_span_t span_begin(struct admission admission);

// Return: the record of the span's enter, or 0 if there is none.
uint64_t span_record(rec_span_t span);
