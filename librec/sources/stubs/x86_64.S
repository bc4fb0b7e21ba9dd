// GCC's entry and return hooks. The compiler saves nothing around them, so they change no register
// but the flags. Each module has its own copy, which makes the call direct and the shadow near.
// The commit is that of <librec/probe.h>, which explains it.
#include <cet.h>

#include "common/format/record.h"
#include "sources/hooks/abi.h"

// struct rec_thread_ and struct rec_lane_
#define LANE 0
#define WRITE_POS 8
#define RSEQ_CS 16
#define LOGICAL_LIMIT 0
#define TIMED_LIMIT 8
#define BIAS 16

	.hidden rec_shadow_

// The flusher has read the ring's lines since they were last written, so they take long to get.
#define PREFETCH_AHEAD 512

.macro FIND_CELL cell
	movq (%rsp), \cell
	andq $-CELL_SIZE, \cell
	addq rec_shadow_(%rip), \cell
.endm

// The cell is read in the sequence, so that no thread sleeps on a word since switched off.
.macro STORE_RECORD at, scratch, scratch32, give_up
	FIND_CELL \scratch
	movl (\scratch), \scratch32
	testl \scratch32, \scratch32
	jle \give_up
	movl \scratch32, (\at)
	leal 8(%rsp), \scratch32
	movl \scratch32, 4(\at)
	prefetchw PREFETCH_AHEAD(\at)
.endm

// A limit that is not 0 also says that the thread's other two pointers may be used.
.macro HOOK name, library
	.section .data.rel.ro, "aw"
	.balign 32
.Llogical_sequence\@:
	.quad 0, .Llogical_start\@, .Llogical_end\@ - .Llogical_start\@, .Lgive_up\@
.Ltimed_sequence\@:
	.quad 0, .Ltimed_start\@, .Ltimed_end\@ - .Ltimed_start\@, .Lgive_up\@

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
	movq %rdx, SAVED_RDX(%rsp)
	movq %r10, SAVED_R10(%rsp)
	movq %r11, SAVED_R11(%rsp)
	movq rec_thread_@gottpoff(%rip), %r11
	movq %fs:LANE(%r11), %r10
	cmpq $0, LOGICAL_LIMIT(%r10)
	je .Ltimed\@
	movq %fs:WRITE_POS(%r11), %rdx
	movq %fs:RSEQ_CS(%r11), %r11
	leaq .Llogical_sequence\@(%rip), %rax
	movq %rax, (%r11)
.Llogical_start\@:
	movq (%rdx), %rax
	cmpq LOGICAL_LIMIT(%r10), %rax
	jae .Lgive_up\@
	addq BIAS(%r10), %rax
	STORE_RECORD %rax, %r10, %r10d, .Lgive_up\@
	addq $8, (%rdx)
.Llogical_end\@:
	movq $0, (%r11)
	RESTORE_SAVED
.Ltoo_early\@:
	ret

	.balign 16
.Ltimed\@:
	cmpq $0, TIMED_LIMIT(%r10)
	je .Lask\@
	movq %fs:RSEQ_CS(%r11), %rdx
	leaq .Ltimed_sequence\@(%rip), %rax
	movq %rax, (%rdx)
.Ltimed_start\@:
	movq %fs:WRITE_POS(%r11), %rdx
	movq (%rdx), %rdx
	cmpq TIMED_LIMIT(%r10), %rdx
	jae .Lgive_up\@
	movq BIAS(%r10), %r10
	addq %rdx, %r10
	STORE_RECORD %r10, %rax, %eax, .Lgive_up\@
	rdtsc
	movl %eax, 8(%r10)
	movl %edx, 12(%r10)
	movq %fs:WRITE_POS(%r11), %rdx
	movq %fs:RSEQ_CS(%r11), %r11
	addq $16, (%rdx)
.Ltimed_end\@:
	movq $0, (%r11)
	RESTORE_SAVED
	ret

	.byte 0x0f, 0x1f, 0x05 // a nop that holds
	.long 0x53053053       // glibc's signature
.Lgive_up\@:
	movq rec_thread_@gottpoff(%rip), %r11
	movq %fs:RSEQ_CS(%r11), %r11
	movq $0, (%r11)
.Lask\@:
	FIND_CELL %r10
	jmp *\library@GOTPCREL(%rip)
	.cfi_endproc
	.size \name, . - \name
.endm

	HOOK __fentry__, rec_fentry_
	HOOK __return__, rec_return_

	.section .note.GNU-stack, "", @progbits
