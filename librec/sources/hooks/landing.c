// Where a longjmp or an exception lands, in a module built by `rectrace cc`: see
// sources/hooks/abi.h.
#include <setjmp.h>
#include <signal.h>

#include "code/return_stub.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "sources/hooks/abi.h"
#include "sources/hooks/thrown.h"
#include "thread/guard.h"

#define PLAIN_JUMP_BITS 8

// Jumps that have proved not to start on a signal stack, so that they need no more system calls.
// Each is its two stack pointers in one word. Relaxed: they lead to no other memory.
static _Atomic uint64_t plain_jumps[1 << PLAIN_JUMP_BITS];

// Return: whether the thread, which is about to jump to @sp, is on its signal @stack.
static bool is_on_signal_stack(uintptr_t sp, stack_t *stack)
{
	uintptr_t from = (uintptr_t)__builtin_frame_address(0);
	uint64_t jump = sp ^ (sp - from) << 40;
	_Atomic uint64_t *known = &plain_jumps[address_hash(sp + 3 * from, PLAIN_JUMP_BITS)];

	if (atomic_load_explicit(known, memory_order_relaxed) == jump)
		return false;
	if (!raw_syscall(SYS_sigaltstack, 0, (long)stack, 0, 0) && stack->ss_flags & SS_ONSTACK)
		return true;
	atomic_store_explicit(known, jump, memory_order_relaxed);
	return false;
}

static void leave_signal_stack(uintptr_t start, uintptr_t end)
{
	uint32_t units = (uint32_t)(min_u64(end - start, INT32_MAX) / RECORD_LAND_UNIT);

	call_land(record_make(record_word(units, RECORD_LAND), (uint32_t)end), start, end);
}

// A signal stack may lie anywhere, even inside the frame that a jump from it lands in. So its
// frames are never compared with those that the signal has interrupted.
static void land(uintptr_t sp, const void *exception)
{
	stack_t stack = { 0 };

	if (!emit_is_active())
		return;
	if (is_on_signal_stack(sp, &stack)) {
		uintptr_t start = (uintptr_t)stack.ss_sp;
		// A frame that holds the stack may have its first byte for a stack pointer.
		bool stays = sp > start && sp - start < stack.ss_size;

		leave_signal_stack(start, stays ? sp : start + stack.ss_size);
		if (stays)
			return;
	}
	if (exception)
		thrown_name(exception, record_make(RECORD_LAND, (uint32_t)sp));
	call_land(record_make(RECORD_LAND, (uint32_t)sp), 0, sp);
}

void rec_land_(uintptr_t sp)
{
	land(sp, NULL);
}

void rec_land_thrown_(uintptr_t sp, const void *exception)
{
	land(sp, exception);
}

// glibc keeps the stack pointer in this word of a jmp_buf, XORed with a secret and perhaps rotated.
#if defined(__x86_64__)
#define SP_WORD 6
#define READ_SP(sp) __asm__ volatile("movq %%rsp, %0" : "=r"(sp))
#elif defined(__aarch64__)
#define SP_WORD 13
#define READ_SP(sp) __asm__ volatile("mov %0, sp" : "=r"(sp))
#elif defined(__riscv)
#define SP_WORD 13
#define READ_SP(sp) __asm__ volatile("mv %0, sp" : "=r"(sp))
#endif

// Every thread that learns them stores the same. The last is stored last.
static _Atomic uintptr_t secret;
static _Atomic unsigned rotation;
static _Atomic enum {
	UNTRIED,
	LEARNT,
	UNKNOWN
} scrambling;

static uintptr_t rotate_back(uintptr_t word, unsigned by)
{
	return word >> by | word << (-by & 63);
}

// Return: what a jmp_buf holds for a stack pointer some @depth bytes down, which @sp gets.
static __attribute__((noinline)) uintptr_t sample(size_t depth, uintptr_t *sp)
{
	void *room = __builtin_alloca(depth);
	jmp_buf own;

	__asm__ volatile("" : : "r"(room));
	(void)_setjmp(own);
	READ_SP(*sp);
	return ((const uintptr_t *)own)[SP_WORD];
}

// Finds the rotation under which three samples give one secret.
static void learn_scrambling(void)
{
	uintptr_t sp[3], saved[3] = { sample(16, &sp[0]), sample(96, &sp[1]), sample(400, &sp[2]) };

	for (unsigned by = 0; by < 64; by++) {
		uintptr_t guess = rotate_back(saved[0], by) ^ sp[0];

		if ((rotate_back(saved[1], by) ^ guess) != sp[1] ||
		    (rotate_back(saved[2], by) ^ guess) != sp[2])
			continue;
		secret = guess;
		rotation = by;
		scrambling = LEARNT;
		return;
	}
	scrambling = UNKNOWN;
}

void rec_longjmp_(const void *buffer)
{
	struct guard guard;

	if (!emit_is_active())
		return;
	if (unlikely(scrambling == UNTRIED) && guard_enter(&guard)) {
		learn_scrambling();
		guard_exit(&guard);
	}
	if (scrambling == LEARNT)
		rec_land_(rotate_back(((const uintptr_t *)buffer)[SP_WORD], rotation) ^ secret);
	else if (scrambling == UNKNOWN)
		recording_omit(OMITTED_LANDINGS, 1);
}
