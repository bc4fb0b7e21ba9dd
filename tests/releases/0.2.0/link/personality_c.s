	.file	"personality_c.c"
	.text
	.p2align 4
	.globl	__wrap___gcc_personality_v0
	.hidden	__wrap___gcc_personality_v0
	.type	__wrap___gcc_personality_v0, @function
__wrap___gcc_personality_v0:
.LFB1:
	.cfi_startproc
	endbr64
	pushq	%r13
	.cfi_def_cfa_offset 16
	.cfi_offset 13, -16
	movl	%esi, %r13d
	pushq	%r12
	.cfi_def_cfa_offset 24
	.cfi_offset 12, -24
	movq	%r8, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 32
	.cfi_offset 6, -32
	pushq	%rbx
	.cfi_def_cfa_offset 40
	.cfi_offset 3, -40
	movq	%rcx, %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 48
	call	*__real___gcc_personality_v0@GOTPCREL(%rip)
	movl	%eax, %ebp
	cmpl	$7, %eax
	jne	.L1
	xorl	%eax, %eax
	andl	$8, %r13d
	movq	%r12, %rdi
	cmovne	%rax, %rbx
	call	*_Unwind_GetCFA@GOTPCREL(%rip)
	andq	$-16, %rax
	movq	%rbx, %rsi
	movq	%rax, %rdi
	call	*rec_land_thrown_@GOTPCREL(%rip)
.L1:
	addq	$8, %rsp
	.cfi_def_cfa_offset 40
	movl	%ebp, %eax
	popq	%rbx
	.cfi_def_cfa_offset 32
	popq	%rbp
	.cfi_def_cfa_offset 24
	popq	%r12
	.cfi_def_cfa_offset 16
	popq	%r13
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE1:
	.size	__wrap___gcc_personality_v0, .-__wrap___gcc_personality_v0
	.section	.note.GNU-stack,"",@progbits
	.section	.note.gnu.property,"a"
	.align 8
	.long	1f - 0f
	.long	4f - 1f
	.long	5
0:
	.string	"GNU"
1:
	.align 8
	.long	0xc0000002
	.long	3f - 2f
2:
	.long	0x3
3:
	.align 8
4:
