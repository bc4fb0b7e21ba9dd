// GCC's entry and return hooks. The compiler saves nothing around them, so they change no register
// but the flags. Each module has its own copy, which makes the call direct and the shadow near.
// The commit is that of <librec/probe.h>, which explains it.
#include <cet.h>

#include "format/record.h"
#include "hooks/abi.h"

// struct rec_thread_ and struct rec_lane_
#define LANE 0
#define WRITE_POS 8
#define RSEQ_CS 16
#define LOGICAL_LIMIT 0
#define TIMED_LIMIT 8
#define BIAS 16

	.hidden rec_shadow_

.macro FIND_CELL
	movq (%rsp), %rsi
	andq $-CELL_SIZE, %rsi
	addq rec_shadow_(%rip), %rsi
.endm

.macro LEAVE_SEQUENCE
	movq %fs:RSEQ_CS(%rcx), %rax
	movq $0, (%rax)
.endm

.macro HOOK name, library
	.section .data.rel.ro, "aw"
	.balign 32
.Lsequence\@:
	.quad 0, .Lstart\@, .Lend\@ - .Lstart\@, .Lgive_up\@

	.text
	.balign 64
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	.cfi_startproc
	_CET_ENDBR
	// Before the module's first constructor, neither it nor the thread may be set up.
	cmpq $0, rec_shadow_(%rip)
	je .Ltoo_early\@
	movq %rax, SAVED_RAX(%rsp)
	movq %rcx, SAVED_RCX(%rsp)
	movq %rdx, SAVED_RDX(%rsp)
	movq %rsi, SAVED_RSI(%rsp)
	movq rec_thread_@gottpoff(%rip), %rcx
	movq %fs:RSEQ_CS(%rcx), %rax
	leaq .Lsequence\@(%rip), %rdx
	movq %rdx, (%rax)
.Lstart\@:
	// The cell is read in the sequence, so that no thread sleeps on a word since switched off.
	FIND_CELL
	movl (%rsi), %eax
	testl %eax, %eax
	jle .Lgive_up\@
	leaq 8(%rsp), %rsi
	shlq $32, %rsi
	orq %rax, %rsi
	movq %fs:WRITE_POS(%rcx), %rdx
	movq %fs:LANE(%rcx), %rax
	movq (%rdx), %rdx
	cmpq LOGICAL_LIMIT(%rax), %rdx
	jb .Llogical\@
	cmpq TIMED_LIMIT(%rax), %rdx
	jae .Lgive_up\@
	addq BIAS(%rax), %rdx
	movq %rsi, (%rdx)
	movq %rdx, %rsi
	rdtsc
	movl %eax, 8(%rsi)
	movl %edx, 12(%rsi)
	movq %fs:WRITE_POS(%rcx), %rax
	movq (%rax), %rdx
	addq $8, %rdx
	jmp .Lcommit\@
.Llogical\@:
	movq BIAS(%rax), %rax
	movq %rsi, (%rax, %rdx)
	movq %fs:WRITE_POS(%rcx), %rax
.Lcommit\@:
	addq $8, %rdx
	movq %rdx, (%rax)
.Lend\@:
	LEAVE_SEQUENCE
	RESTORE_SAVED
.Ltoo_early\@:
	ret

	.byte 0x0f, 0x1f, 0x05 // a nop that holds
	.long 0x53053053       // glibc's signature
.Lgive_up\@:
	LEAVE_SEQUENCE
	FIND_CELL
	jmp *\library@GOTPCREL(%rip)
	.cfi_endproc
	.size \name, . - \name
.endm

	HOOK __fentry__, rec_fentry_
	HOOK __return__, rec_return_

	.section .note.GNU-stack, "", @progbits
