// Where a module's own hooks go when they need the library: see sources/hooks/abi.h. Thunks and
// return stubs join them at call_library. No register changes but the flags.
#include "sources/hooks/x86_64_macros.inc"

// The frame holds a place for each of the first 12 general registers, then the hook's saved ones.
#define REGISTER(number) (8 * (number))(%rbx)
#define FRAME_SIZE (12 * 8 - SAVED_R11)

// The library is compiled to use no vector register, but a sanitizer's runtime does.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SAVES_VECTORS
#endif

	.text
	BEGIN rec_fentry_
	DECIDE 0, 0
	END rec_fentry_

	BEGIN rec_return_
	DECIDE 1, 1
	END rec_return_

	.globl call_library
	.type call_library, @function
call_library:
	.cfi_startproc
	subq $FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset FRAME_SIZE
	movq %rbx, 3 * 8(%rsp)
	.cfi_rel_offset %rbx, 3 * 8
	movq %rsp, %rbx
	.cfi_def_cfa_register %rbx
	movq %rcx, REGISTER(1)
	movq %rsi, REGISTER(6)
	movq %rdi, REGISTER(7)
	movq %r8, REGISTER(8)
	movq %r9, REGISTER(9)
#ifdef SAVES_VECTORS
	subq $512, %rsp
	andq $-16, %rsp
	fxsave (%rsp)
#else
	andq $-16, %rsp
#endif

	movq %r10, %rdi
	movq %rbx, %rsi
	call hook_from_registers

#ifdef SAVES_VECTORS
	fxrstor (%rsp)
#endif
	movq REGISTER(1), %rcx
	movq REGISTER(6), %rsi
	movq REGISTER(7), %rdi
	movq REGISTER(8), %r8
	movq REGISTER(9), %r9
	leaq FRAME_SIZE(%rbx), %rsp
	.cfi_def_cfa %rsp, 8
	movq 3 * 8 - FRAME_SIZE(%rsp), %rbx
	.cfi_restore %rbx
	RESTORE_SAVED
	clc
	ret
	.cfi_endproc
	.size call_library, . - call_library

	.section .note.GNU-stack, "", @progbits
