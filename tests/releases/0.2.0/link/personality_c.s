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
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%r8, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	call	*__real___gcc_personality_v0@GOTPCREL(%rip)
	movl	%eax, %ebx
	cmpl	$7, %eax
	je	.L5
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 24
	movl	%ebx, %eax
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L5:
	.cfi_restore_state
	movq	%rbp, %rdi
	call	*_Unwind_GetCFA@GOTPCREL(%rip)
	andq	$-16, %rax
	movq	%rax, %rdi
	call	*rec_land_@GOTPCREL(%rip)
	addq	$8, %rsp
	.cfi_def_cfa_offset 24
	movl	%ebx, %eax
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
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
