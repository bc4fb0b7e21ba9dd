// See thread/xsave.h.
#include <cet.h>

// x87, SSE, AVX and AVX-512.
#define XSAVE_PARTS 0xe7
#define XSAVE_HEADER 512

	.text
	.globl arch_call_on
	.hidden arch_call_on
	.hidden arch_xsave_size
	.type arch_call_on, @function
arch_call_on:
	.cfi_startproc
	_CET_ENDBR
	xchgq %rdi, %rsi
	pushq %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	movq %rsp, %rbp
	.cfi_def_cfa_register %rbp
	testq %rdx, %rdx
	cmovnzq %rdx, %rsp
	cmpq $0, arch_xsave_size(%rip)
	jne 1f
	subq $512, %rsp
	fxsave (%rsp)
	call *%rsi
	fxrstor (%rsp)
	jmp 2f
1:	subq arch_xsave_size(%rip), %rsp
	andq $-64, %rsp
	xorl %edx, %edx
	.irp n, 0, 8, 16, 24, 32, 40, 48, 56
	movq %rdx, XSAVE_HEADER + \n(%rsp)
	.endr
	movl $XSAVE_PARTS, %eax
	xsave (%rsp)
	call *%rsi
	xorl %edx, %edx
	movl $XSAVE_PARTS, %eax
	xrstor (%rsp)
2:	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.cfi_endproc
	.size arch_call_on, . - arch_call_on

	.section .note.GNU-stack, "", @progbits
