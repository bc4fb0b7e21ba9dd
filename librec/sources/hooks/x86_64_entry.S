// Where a module's own hooks go when they cannot store a record themselves: see sources/hooks/abi.h.
#include <cet.h>

#include "common/format/record.h"
#include "sources/hooks/abi.h"
#include "sources/hooks/dispatch.h"
#include "thread/self.h"

// C code changes as much of a vector register as the library was compiled to use.
#if defined(__AVX512F__)
#define VECTOR_SIZE 64
#define MOVE_VECTOR vmovups
#define VECTOR %zmm\n
#elif defined(__AVX__)
#define VECTOR_SIZE 32
#define MOVE_VECTOR vmovups
#define VECTOR %ymm\n
#else
#define VECTOR_SIZE 16
#define MOVE_VECTOR movups
#define VECTOR %xmm\n
#endif

// The frame holds the 16 general registers, then the hook's saved ones.
#define REGISTER(number) (8 * (number))(%rbx)
#define FRAME_SIZE (16 * 8 - SAVED_R11)
#define SAVED(offset) (FRAME_SIZE + (offset))(%rbx)

// Returns early in the cases that code/cell.h gives for each cell, as portable.c does.
.macro ENTRY name, is_exit
	.globl \name
	.type \name, @function
	.balign 32
\name:
	.cfi_startproc
	_CET_ENDBR
	movq self@gottpoff(%rip), %r11
	movl (%r10), %edx
	cmpl $CELL_OFF, %edx
	je .Lidle\@
	cmpb $0, hooks_awake(%rip)
	je .Lidle\@
	// An exit that was deferred further up the stack is not this function's concern.
	movq %fs:SELF_DEFERRED_SP(%r11), %rax
	subq $9, %rax
	cmpq %rsp, %rax
	jb .Lcall\@
	cmpl $CELL_TAIL_TARGET, %edx
	je .Lidle\@
	testl %edx, %edx
	jz .Lcall\@
	testl $RECORD_QUIET, %edx
	jnz .Lcall\@
	movl %fs:SELF_VIEW(%r11), %eax
	cmpl subtree_epoch(%rip), %eax
	je .Lreturn\@
	testl %eax, %eax // VIEW_OUTSIDE is 0
	jnz .Lcall\@
	cmpl $CELL_INSIDE, %edx
	je .Lreturn\@
	movq rec_thread_@gottpoff(%rip), %rax
	testb $1, %fs:THREAD_SKIPPING(%rax) // these two are sample_is_skipping()
	jz .Lcall\@
	cmpq $1, sample_rate(%rip)
	ja .Lreturn\@
.Lcall\@:
	movl $\is_exit, %edx
	jmp call_library
.Lidle\@:
	incl %fs:SELF_IDLE_CALLS(%r11)
	cmpl $IDLE_CALLS_PER_PATCH, %fs:SELF_IDLE_CALLS(%r11)
	jae .Lcall\@
.Lreturn\@:
	RESTORE_SAVED
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.hidden hooks_awake, subtree_epoch

	.text
	ENTRY rec_fentry_, 0
	ENTRY rec_return_, 1

	.type call_library, @function
call_library:
	.cfi_startproc
	subq $FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset FRAME_SIZE
	movq %rbx, 3 * 8(%rsp)
	.cfi_rel_offset %rbx, 3 * 8
	movq %rsp, %rbx
	.cfi_def_cfa_register %rbx
	movq SAVED(SAVED_RAX), %rax
	movq %rax, REGISTER(0)
	movq %rcx, REGISTER(1)
	movq SAVED(SAVED_RDX), %rax
	movq %rax, REGISTER(2)
	leaq SAVED(8), %rax
	movq %rax, REGISTER(4)
	movq %rbp, REGISTER(5)
	movq %rsi, REGISTER(6)
	movq %rdi, REGISTER(7)
	movq SAVED(SAVED_R10), %rax
	movq %rax, REGISTER(10)
	movq SAVED(SAVED_R11), %rax
	movq %rax, REGISTER(11)
	.irp n, 8, 9, 12, 13, 14, 15
	movq %r\n, REGISTER(\n)
	.endr
	subq $16 * VECTOR_SIZE, %rsp
	andq $-64, %rsp
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	MOVE_VECTOR VECTOR, \n * VECTOR_SIZE(%rsp)
	.endr

	movq %r10, %rdi
	movq %rbx, %rsi
	call hook_from_registers

	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	MOVE_VECTOR \n * VECTOR_SIZE(%rsp), VECTOR
	.endr
	movq REGISTER(1), %rcx
	movq REGISTER(6), %rsi
	movq REGISTER(7), %rdi
	movq REGISTER(8), %r8
	movq REGISTER(9), %r9
	movq %rbx, %rsp
	.cfi_def_cfa_register %rsp
	movq 3 * 8(%rsp), %rbx
	.cfi_restore %rbx
	addq $FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset -FRAME_SIZE
	RESTORE_SAVED
	ret
	.cfi_endproc
	.size call_library, . - call_library

	.section .note.GNU-stack, "", @progbits
