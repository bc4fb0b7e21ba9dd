// The one interface for every source of calls. A source finds out which site or function is entered
// or left, and at which stack pointer. This asks the policy, follows tail calls, and emits the
// records. An inline probe or a hook stores a record by itself only where this would do just that.
// Context: any thread, signal handlers included, outside a guard. errno stays.
#pragma once

#include "code/function.h"
#include "thread/self.h"

#ifdef __riscv
// The same there, in a function without "...". Clang 14 crashes on the other form.
#define CALLER_SP() ((uintptr_t)__builtin_frame_address(0))
#else
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#endif

// A hand-written span is entered in two steps, for those who have something to record in between.
struct admission {
	uint32_t site;
	bool is_root; // of a subtree or a sample, so its exit must come to the library
	bool shows;
};

// Asks the filter and sampling about a call of @site, which may be 0, at the stack pointer @sp.
struct admission call_admit_span(uint32_t site, uintptr_t sp);
rec_span_t call_enter_span(struct admission admission);
void call_exit_span(rec_span_t span);

// A span whose enter is not recorded has this for its key. A position is never odd.
#define SPAN_UNRECORDED 1

// Return: the record of the span's enter, or 0 if there is none.
static inline uint64_t span_record(rec_span_t span)
{
	uint64_t record = span.bits & ~(uint64_t)REC_OUT_OF_LINE_;

	// A span that span_enter() never returned must not pass for another kind of record.
	return record_kind(record) || record_key(record) == SPAN_UNRECORDED ? 0 : record;
}

// The rest are for functions. They leave the vector registers alone.

struct call {
	struct function *function;
	uintptr_t sp;     // the record's key
	uintptr_t caller; // the return address
	bool sp_repeats;  // the exit has exactly the enter's `sp`, where the return address lies

	bool jumps; // an exit that goes on by a jump, to one of these two:
	struct function *target;
	uintptr_t target_address;

	const struct loads *loads; // the arguments or results to record, or NULL
	const uint64_t *registers; // that they are taken from: see values_record()
};

void call_enter(struct call *call);
void call_exit(struct call *call);
// Code that a function jumped to has returned, to a return stub.
void call_return(uintptr_t sp, bool stamps);
// A call that has switched tasks is about to return. If a function jumped to it, that one's exit
// hook has run in the flow before, whose rules may have hidden it. So this ends the function.
void call_return_from_switch(uintptr_t caller_sp);
// A thread may sleep between choosing to record an enter and storing it, while the rules change and
// the flusher sees no open call. This sees to it that the exit follows all the same.
void call_confirm(struct function *function);
// Control jumps, by the record @landing. The functions with stack pointers from @low up to, but not
// including, @high are gone.
void call_land(uint64_t landing, uintptr_t low, uintptr_t high);

// Runs @work inside a guard and under the registry's lock, with the vector registers saved. Does
// nothing if the library itself has called the traced code.
void call_locked(void (*work)(void *argument), void *argument);
