// Stores the records that are too rare or too intricate for a thunk's own code, but too common for
// the library's: see code/detour.h. Whatever fails here is left to the library.
#include "code/detour.h"
#include "code/return_stub.h"
#include "sources/hooks/x86_64_macros.inc"

.macro SAVE_MORE
	movq %rcx, SAVED_RCX(%rsp)
	movq %rsi, SAVED_RSI(%rsp)
.endm

// Comes after a sequence, either way. This code may be unloaded, so the kernel must forget it.
.macro RESTORE_MORE
	movq $0, (%rsi)
	movq SAVED_RCX(%rsp), %rcx
	movq SAVED_RSI(%rsp), %rsi
.endm

// Begins a restartable sequence, which holds on to rsi.
.macro OPEN name
	.pushsection .data.rel.ro.librec, "aw"
	.balign 32
.L\name\()_sequence:
	.quad 0, .L\name\()_start, .L\name\()_end - .L\name\()_start, .L\name\()_fail
	.popsection
	movq rec_thread_@gottpoff(%rip), %rsi
	movq %fs:THREAD_RSEQ_CS(%rsi), %rsi
	leaq .L\name\()_sequence(%rip), %rax
	movq %rax, (%rsi)
.L\name\()_start:
.endm

// Ends it, with the detour in rcx and the key so far above the stack pointer. It keeps rcx.
// ORDER(ring_commit:A), pairs with ring_peek:A.
.macro STORE name, key
	movq %rcx, %rax
	shrq $32, %rax
	movzbl %al, %eax
	addq self@gottpoff(%rip), %rax
	movq %fs:SELF_RINGS(%rax), %r10
	movq (%r10), %r11
	cmpq RING_LIMIT(%r10), %r11
	jae .L\name\()_fail
	addq RING_BIAS(%r10), %r11
	leal \key(%rsp), %eax
	movl %ecx, (%r11)
	movl %eax, 4(%r11)
	movl $8, %eax
	testq %rcx, %rcx
	jns 1f
	incl RING_STAMPED(%r10)
	rdtsc
	movl %eax, 8(%r11)
	movl %edx, 12(%r11)
	btq $DETOUR_CHECKS, %rcx // see ring_has_gap()
	jnc 2f
	subl RING_STAMP(%r10), %eax
	cmpl $RDTSC_GAP_TICKS, %eax
	ja .L\name\()_fail
	addl %eax, RING_STAMP(%r10)
2:	movl $16, %eax
1:	addq %rax, (%r10)
.L\name\()_end:
.endm

.macro FAILED name
	.byte 0x0f, 0x1f, 0x05
	.long 0x53053053
.L\name\()_fail:
	RESTORE_MORE
.endm

.macro HASH from, to, bits
	imull $ADDRESS_HASH, \from, \to
	shrl $32 - \bits, \to
.endm

// Puts the site for the return address at \caller into rcx.
.macro FIND_CALLER name, caller
	movq \caller, %r11
	movq %r11, %rax
	xorq DATA_OWNER(%r10), %rax
	HASH %eax, %eax, CALLER_CACHE_BITS
	leaq caller_cache(%rip), %rdx
	movq (%rdx, %rax, 8), %rax
	testq %rax, %rax
	jz .L\name\()_fail
	cmpq CALLER_ADDRESS(%rax), %r11
	jne .L\name\()_fail
	movq DATA_OWNER(%r10), %rdx
	cmpq CALLER_FUNCTION(%rax), %rdx
	jne .L\name\()_fail
	movl %ecx, %edx
	andl $~RECORD_KIND_MASK, %edx
	movl CALLER_SITE(%rax), %eax
	shll $RECORD_SITE_SHIFT, %eax
	xorl %edx, %eax
	xorq %rax, %rcx
.endm

// Leaves rcx as it is if the jump leads to a recorded function, and else makes it DETOUR_AWAY.
.macro FOLLOW_JUMP name
	movq %rdi, SAVED_RDI(%rsp)
	movq %r8, SAVED_R8(%rsp)
	movq %r9, SAVED_R9(%rsp)
	movq $0, SAVED_ZERO(%rsp)
	movslq DATA_JUMP_BASE(%r10), %rax
	movq (%rsp, %rax), %r11
	addq DATA_OPERAND(%r10), %r11
	btq $DETOUR_MEMORY, %rcx
	jnc 1f
	movq (%r11), %r11
1:	HASH %r11d, %eax, JUMP_CACHE_BITS
	leaq jump_cache(%rip), %rdx
	xorq (%rdx, %rax, 8), %r11
	xorq jump_epoch(%rip), %r11
	rorq $JUMP_AWAY, %r11
	cmpq $1 << (JUMP_EPOCH - JUMP_AWAY), %r11
	jae .L\name\()_fail
	testb $1 << (JUMP_INSIDE - JUMP_AWAY), %r11b
	jz 2f
	btrq $32 + 3, %rcx
	btsq $32 + 4, %rcx // from ROUTE_PLAIN to ROUTE_INSIDE
2:	testb $1, %r11b
	jnz 3f
	testb $1 << (JUMP_UNSTAMPED - JUMP_AWAY), %r11b
	jz 4f
	btq $DETOUR_UNSTAMPED, %rcx
	jc 4f
3:	btsq $DETOUR_AWAY, %rcx
	orq $RECORD_AWAY, %rcx // which has the bits of RECORD_TAIL
4:
.endm

// Finds the stub for the function's return address, and what that is to call.
.macro FIND_STUB name
	movq 8(%rsp), %r11
	btq $DETOUR_UNSTAMPED, %rcx
	jc 1f
	notq %r11
1:	HASH %r11d, %eax, RETURN_TABLE_BITS
	shll $4, %eax // the size of an entry
	leaq return_table(%rip), %rdx
	cmpq (%rdx, %rax), %r11
	jne .L\name\()_fail
	movq 8(%rdx, %rax), %rax
	testq %rax, %rax // a return address of 0 matches a free entry
	jz .L\name\()_fail
	movq %rax, SAVED_STUB(%rsp)
	movq (%rsp), %rdx
	movslq THUNK_DATA_AT - 4(%rdx), %rax
	leaq THUNK_DATA_AT(%rdx, %rax), %rax
	movq %rax, RETURN_STUB_CALLEE + 16(%rsp)
.endm

.macro DETOUR name, kind
	BEGIN \name
	.hidden \name
	SAVE
	FIND_THUNK_DATA
	cmpq $0, DATA_DETOUR(%r10)
	jne .L\name\()_detour
.L\name\()_decide:
	DECIDE (FROM_THUNK | \kind), (\kind & 1)
.L\name\()_detour:
	SAVE_MORE
	OPEN \name
	movq DATA_DETOUR(%r10), %rcx
	.if \kind >= 2
	cmpq DATA_OPERAND(%r10), %rdi
	jne .L\name\()_fail
	.endif
	btq $DETOUR_BY_CALLER, %rcx
	jnc 5f
	.if \kind >= 2
	FIND_CALLER \name, SAVED_RSI(%rsp)
	.else
	FIND_CALLER \name, 8(%rsp)
	.endif
5:
	.if \kind == 1
	btq $DETOUR_INDIRECT, %rcx
	jnc 6f
	FOLLOW_JUMP \name
6:	btq $DETOUR_AWAY, %rcx
	jnc 7f
	FIND_STUB \name
7:
	.endif
	STORE \name, 8
	btq $DETOUR_AWAY, %rcx // for the thunk's branch
	RESTORE_MORE
	RESTORE_SAVED
	ret
	FAILED \name
	FIND_THUNK_DATA
	jmp .L\name\()_decide
	END \name
.endm

// The stack is as it was at the function's entry.
.macro ASK_LIBRARY kind
	call .Lask\@
	ret
.Lask\@:
	SAVE
	movl $FROM_RETURN_STUB + \kind, %edx
	jmp call_library
.endm

// A fork wipes the writer, but not the ring.
.macro REPORT name, kind
	BEGIN \name
	.hidden \name
	SAVE
	SAVE_MORE
	OPEN \name
	movq self@gottpoff(%rip), %rax
	movq %fs:SELF_WRITER(%rax), %rax
	testq %rax, %rax
	jz .L\name\()_fail
	cmpq $0, WRITER_LIMIT(%rax)
	je .L\name\()_fail
	movq return_detours + 8 * \kind(%rip), %rcx
	STORE \name, 0
	RESTORE_MORE
	RESTORE_SAVED
	ret
	FAILED \name
	RESTORE_SAVED
	ASK_LIBRARY \kind
	END \name
.endm

	.hidden caller_cache, jump_cache, jump_epoch, return_table, return_detours
	.text
	DETOUR enter_from_thunk, 0
	DETOUR exit_from_thunk, 1
	DETOUR enter_from_portable_thunk, 2
	DETOUR exit_from_portable_thunk, 3

	REPORT report_bare_return, RETURN_BARE
	REPORT report_stamped_return, RETURN_STAMPED

	BEGIN report_return
	.hidden report_return
	ASK_LIBRARY RETURN_TO_LIBRARY
	END report_return

	.section .note.GNU-stack, "", @progbits
