// Where a longjmp or an exception lands, in a module built by `rectrace cc`: see
// sources/hooks/abi.h.
#include <setjmp.h>
#include <signal.h>

#include "emit/call.h"
#include "emit/emit.h"
#include "sources/hooks/abi.h"

#define NEAR_JUMP (1u << 20)

// A signal stack may lie anywhere, even inside the frame that a jump from it lands in.
static void leave_signal_stack(uintptr_t landing)
{
	stack_t stack;

	if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_ONSTACK) ||
	    landing - (uintptr_t)stack.ss_sp < stack.ss_size)
		return;

	uintptr_t end = (uintptr_t)stack.ss_sp + stack.ss_size;
	uint32_t units = (uint32_t)(min_u64(stack.ss_size, INT32_MAX) / RECORD_LAND_UNIT);

	call_land(record_make(record_word(units, RECORD_LAND), (uint32_t)end),
		  (uintptr_t)stack.ss_sp, end);
}

void rec_land_(uintptr_t sp)
{
	if (!emit_is_active())
		return;
	// A short jump upwards is the common case, and needs no system call.
	if (sp - (uintptr_t)__builtin_frame_address(0) > NEAR_JUMP)
		leave_signal_stack(sp);
	call_land(record_make(RECORD_LAND, (uint32_t)sp), 0, sp);
}

// Where glibc keeps the stack pointer, and how it is scrambled apart from a secret of the process.
#if defined(__x86_64__)
#define SAVED_SP(buffer) ((buffer)[6] >> 17 | (buffer)[6] << 47)
#define READ_SP(sp) __asm__ volatile("movq %%rsp, %0" : "=r"(sp))
#elif defined(__aarch64__)
#define SAVED_SP(buffer) ((buffer)[13])
#define READ_SP(sp) __asm__ volatile("mov %0, sp" : "=r"(sp))
#elif defined(__riscv)
#define SAVED_SP(buffer) ((buffer)[13])
#define READ_SP(sp) __asm__ volatile("mv %0, sp" : "=r"(sp))
#endif

#ifdef SAVED_SP
static __attribute__((noinline)) uintptr_t learn_secret(void)
{
	jmp_buf own;
	uintptr_t sp;

	(void)_setjmp(own);
	READ_SP(sp);
	return SAVED_SP((const uintptr_t *)own) ^ sp;
}
#endif

void rec_longjmp_(const void *buffer)
{
#ifdef SAVED_SP
	if (emit_is_active())
		rec_land_(SAVED_SP((const uintptr_t *)buffer) ^ learn_secret());
#else
	(void)buffer; // the encoder infers the jump
#endif
}
