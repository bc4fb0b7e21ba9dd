// Stores the records that are too rare or too intricate for a thunk's own code, but too common for
// the library's: see code/detour.h. Whatever fails here is left to the library.
#include "code/detour.h"
#include "code/loads.h"
#include "code/return_stub.h"
#include "sources/hooks/x86_64_macros.inc"

// The flusher has read the ring's lines since they were last written, so they take long to get.
#define PREFETCH_AHEAD 2048

.macro SAVE_MORE
	movq %rcx, SAVED_RCX(%rsp)
	movq %rsi, SAVED_RSI(%rsp)
.endm

.macro SAVE_REST
	movq %rdi, SAVED_RDI(%rsp)
	movq %r8, SAVED_R8(%rsp)
	movq %r9, SAVED_R9(%rsp)
.endm

// Comes after a sequence, either way. This code may be unloaded, so the kernel must forget it.
.macro RESTORE_MORE
	movq $0, (%rsi)
	movq SAVED_RCX(%rsp), %rcx
	movq SAVED_RSI(%rsp), %rsi
.endm

// Begins a restartable sequence, which holds on to rsi.
.macro OPEN name
	movq rec_thread_@gottpoff(%rip), %rsi
	movq %fs:THREAD_RSEQ_CS(%rsi), %rsi
	REOPEN \name
.endm

// Begins another, after a jump out of the first.
.macro REOPEN name
	.pushsection .data.rel.ro.librec, "aw"
	.balign 32
.L\name\()_sequence:
	.quad 0, .L\name\()_start, .L\name\()_end - .L\name\()_start, .L\name\()_fail
	.popsection
	leaq .L\name\()_sequence(%rip), %rax
	movq %rax, (%rsi)
.L\name\()_start:
.endm

// The ring of the detour in rcx goes into r10, and its position into r11.
.macro FIND_RING
	movq %rcx, %rax
	shrq $32, %rax
	movzbl %al, %eax
	addq self@gottpoff(%rip), %rax
	movq %fs:SELF_RINGS(%rax), %r10
	movq (%r10), %r11
.endm

// Writes its record at r11, with the key so far above the stack pointer. rax gets the size.
.macro WRITE name, key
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
1:
.endm

// Ends the sequence, with the detour in rcx. It keeps rcx.
// ORDER(ring_commit:A), pairs with ring_peek:A.
.macro STORE name, key
	FIND_RING
	cmpq RING_LIMIT(%r10), %r11
	jae .L\name\()_fail
	addq RING_BIAS(%r10), %r11
	WRITE \name, \key
	addq %rax, (%r10)
.L\name\()_end:
.endm

.macro FAILED name
	.byte 0x0f, 0x1f, 0x05
	.long 0x53053053
.L\name\()_fail:
	RESTORE_MORE
.endm

.macro RESTORE_REST
	movq SAVED_RDI(%rsp), %rdi
	movq SAVED_R8(%rsp), %r8
	movq SAVED_R9(%rsp), %r9
.endm

// Writes a mark at r11 for each plain load from rdi up to r8, and moves r11 on.
.macro WRITE_VALUES
	leal 8(%rsp), %r9d
	shlq $32, %r9
	movl %ecx, %eax
	andl $~(RECORD_EXIT | RECORD_BARE), %eax
	orq %rax, %r9 // the enter that they are about
	movq %rcx, %rdx
	shrq $DETOUR_MARK_SIZE, %rdx
	movzbl %dl, %edx
1:	movq PLAIN_MARK(%rdi), %rax
	movq %rax, (%r11)
	movq $RECORD_NO_TIME, 8(%r11)
	addq %rdx, %r11
	movq %r9, -16(%r11)
	movq PLAIN_PLACE(%rdi), %rax
	movq (%rsp, %rax), %rax
	andq PLAIN_MASK(%rdi), %rax
	xorq PLAIN_SIGN(%rdi), %rax
	subq PLAIN_SIGN(%rdi), %rax
	movq %rax, -8(%r11)
	addq $PLAIN_SIZE, %rdi
	cmpq %r8, %rdi
	jb 1b
.endm

// A sequence of its own stores an enter and then its arguments, or the results and then the exit.
// ORDER(ring_commit:A), pairs with ring_peek:A.
.macro STORE_WITH_VALUES name, is_exit, otherwise
.L\name:
	SAVE_REST
	REOPEN \name
	movq DATA_DETOUR(%r10), %rcx
	btq $DETOUR_VALUES, %rcx
	jnc .L\name\()_fail
	movq DATA_LOADS(%r10), %rdi
	movq LOADS_PLAIN_SIZE(%rdi), %r8
	movq LOADS_PLAIN(%rdi), %rdi
	FIND_RING
	leaq (%r11, %r8), %rax
	cmpq RING_LIMIT(%r10), %rax
	jae .L\name\()_fail
	addq RING_BIAS(%r10), %r11
	addq %rdi, %r8
	prefetchw PREFETCH_AHEAD(%r11)
	.if \is_exit
	WRITE_VALUES
	.endif
	WRITE \name, 8
	addq %rax, %r11
	.if !\is_exit
	WRITE_VALUES
	.endif
	subq RING_BIAS(%r10), %r11
	movq %r11, (%r10)
.L\name\()_end:
	RESTORE_REST
	RESTORE_MORE
	RESTORE_SAVED
	clc
	ret
	FAILED \name
	RESTORE_REST
	FIND_THUNK_DATA
	jmp \otherwise
.endm

.macro HASH from, to, bits
	imull $ADDRESS_HASH, \from, \to
	shrl $32 - \bits, \to
.endm

// Puts the site for the return address at \caller into rcx.
.macro FIND_CALLER missing, caller
	movq \caller, %r11
	movq %r11, %rax
	xorq DATA_OWNER(%r10), %rax
	HASH %eax, %eax, CALLER_CACHE_BITS
	leaq caller_cache(%rip), %rdx
	movq (%rdx, %rax, 8), %rax
	testq %rax, %rax
	jz \missing
	cmpq CALLER_ADDRESS(%rax), %r11
	jne \missing
	movq DATA_OWNER(%r10), %rdx
	cmpq CALLER_FUNCTION(%rax), %rdx
	jne \missing
	movl %ecx, %edx
	andl $~RECORD_KIND_MASK, %edx
	movl CALLER_SITE(%rax), %eax
	shll $RECORD_SITE_SHIFT, %eax
	xorl %edx, %eax
	xorq %rax, %rcx
.endm

// Leaves rcx as it is if the jump leads to a recorded function, and else makes it DETOUR_AWAY.
.macro FOLLOW_JUMP name
	SAVE_REST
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
	FIND_CALLER .L\name\()_fail, SAVED_RSI(%rsp)
	.else
	FIND_CALLER .L\name\()_values, 8(%rsp)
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
	.if \kind < 2
	STORE_WITH_VALUES \name\()_values, \kind, .L\name\()_decide
	.endif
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
