// Where a module's own hooks, its thunks and the return stubs go when they need the library: see
// sources/hooks/abi.h. No register changes but the flags.
#include <cet.h>

#include "code/thunk.h"
#include "common/format/record.h"
#include "sources/hooks/abi.h"
#include "sources/hooks/dispatch.h"
#include "thread/self.h"

// The frame holds a place for each of the first 12 general registers, then the hook's saved ones.
#define REGISTER(number) (8 * (number))(%rbx)
#define FRAME_SIZE (12 * 8 - SAVED_R11)
#define SAVED(offset) (FRAME_SIZE + (offset))(%rbx)

// The library is compiled to use no vector register, but a sanitizer's runtime does.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SAVES_VECTORS
#endif

.macro BEGIN name
	.globl \name
	.type \name, @function
	.balign 32
\name:
	.cfi_startproc
	_CET_ENDBR
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro SAVE
	movq %rax, SAVED_RAX(%rsp)
	movq %rdx, SAVED_RDX(%rsp)
	movq %r10, SAVED_R10(%rsp)
	movq %r11, SAVED_R11(%rsp)
.endm

// Returns early in the cases that code/cell.h gives for the cell at r10, as portable.c does.
.macro DECIDE from, is_exit
	cmpb $0, hooks_awake(%rip)
	je .Lreturn\@
	movq self@gottpoff(%rip), %r11
	movl (%r10), %edx
	cmpl $CELL_OFF, %edx
	je .Lidle\@
	testl %edx, %edx
	jz .Lcall\@
	testl $RECORD_QUIET, %edx
	jnz .Lcall\@
	movl %fs:SELF_VIEW(%r11), %eax
	cmpl subtree_epoch(%rip), %eax
	.if \is_exit
	jne 1f
	cmpq %fs:SELF_VIEW_SP(%r11), %rsp
	jb .Lreturn\@
1:
	.else
	je .Lreturn\@
	.endif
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
	movl $\from, %edx
	jmp call_library
.Lidle\@:
	incl %fs:SELF_IDLE_CALLS(%r11)
	cmpl $IDLE_CALLS_PER_PATCH, %fs:SELF_IDLE_CALLS(%r11)
	jae .Lcall\@
.Lreturn\@:
	RESTORE_SAVED
	ret
.endm

.macro FROM_THUNK_AS name, kind
	BEGIN \name
	.hidden \name
	SAVE
	movq (%rsp), %r11
	movslq THUNK_NOP_SIZE - 4(%r11), %r10
	leaq THUNK_NOP_SIZE(%r11, %r10), %r10
	DECIDE (FROM_THUNK | \kind), (\kind & 1)
	END \name
.endm

	.hidden hooks_awake, subtree_epoch, sample_rate
	.text
	BEGIN rec_fentry_
	DECIDE 0, 0
	END rec_fentry_

	BEGIN rec_return_
	DECIDE 1, 1
	END rec_return_

	FROM_THUNK_AS enter_from_thunk, 0
	FROM_THUNK_AS exit_from_thunk, 1
	FROM_THUNK_AS enter_from_portable_thunk, 2
	FROM_THUNK_AS exit_from_portable_thunk, 3

	BEGIN enter_from_return_stub
	.hidden enter_from_return_stub
	SAVE
	movl $FROM_RETURN_STUB, %edx
	jmp call_library
	END enter_from_return_stub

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
	ret
	.cfi_endproc
	.size call_library, . - call_library

	.section .note.GNU-stack, "", @progbits
