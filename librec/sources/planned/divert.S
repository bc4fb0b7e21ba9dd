// From a site in a trampoline to its function in divert.c. The sites lie where the ABI keeps
// nothing in a vector register: at landing pads, and where functions without such arguments begin.
#include <cet.h>

#define SCRATCH rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define SCRATCH_BACKWARDS r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
#define SCRATCH_SIZE (9 * 8)

	.text
	.irp name, on_landing, on_longjmp, on_lookup, on_load, on_loader, \
		on_execve, on_execveat, on_fexecve
	.globl to_\name
	.hidden to_\name
	.type to_\name, @function
	.balign 16
to_\name:
	.cfi_startproc
	_CET_ENDBR
	pushq %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	movq %rsp, %rbp
	.cfi_def_cfa_register %rbp
	.irp register, SCRATCH
	pushq %\register
	.endr
	andq $-16, %rsp
	movq %rsi, %r9
	leaq 16(%rbp), %rsi
	.ifc \name, on_landing
	movq %rax, %rdi
	.endif
	call \name
	leaq -SCRATCH_SIZE(%rbp), %rsp
	.irp register, SCRATCH_BACKWARDS
	popq %\register
	.endr
	popq %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size to_\name, . - to_\name
	.endr

	.section .note.GNU-stack, "", @progbits
