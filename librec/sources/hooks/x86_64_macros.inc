// What the assembly files here share.
#include <cet.h>

#include "patch/thunk.h"
#include "common/format/record.h"
#include "sources/hooks/abi.h"
#include "sources/hooks/dispatch.h"
#include "thread/self.h"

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

// Into r10, in a call from a thunk.
.macro FIND_THUNK_DATA
	movq (%rsp), %r11
	movslq THUNK_DATA_AT(%r11), %r10
	leaq THUNK_DATA_AT + 4(%r11, %r10), %r10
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
	clc
	ret
.endm

	.hidden hooks_awake, subtree_epoch, sample_rate, call_library
