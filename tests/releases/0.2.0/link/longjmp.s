	.file	"longjmp.c"
	.text
	.p2align 4
	.globl	__wrap_longjmp
	.hidden	__wrap_longjmp
	.type	__wrap_longjmp, @function
__wrap_longjmp:
.LFB1:
	.cfi_startproc
	endbr64
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movl	%esi, %ebp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	movq	%rdi, %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	call	*rec_longjmp_@GOTPCREL(%rip)
	movl	%ebp, %esi
	movq	%rbx, %rdi
	call	*__real_longjmp@GOTPCREL(%rip)
	.cfi_endproc
.LFE1:
	.size	__wrap_longjmp, .-__wrap_longjmp
	.p2align 4
	.globl	__wrap__longjmp
	.hidden	__wrap__longjmp
	.type	__wrap__longjmp, @function
__wrap__longjmp:
.LFB2:
	.cfi_startproc
	endbr64
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movl	%esi, %ebp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	movq	%rdi, %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	call	*rec_longjmp_@GOTPCREL(%rip)
	movl	%ebp, %esi
	movq	%rbx, %rdi
	call	*__real__longjmp@GOTPCREL(%rip)
	.cfi_endproc
.LFE2:
	.size	__wrap__longjmp, .-__wrap__longjmp
	.p2align 4
	.globl	__wrap_siglongjmp
	.hidden	__wrap_siglongjmp
	.type	__wrap_siglongjmp, @function
__wrap_siglongjmp:
.LFB3:
	.cfi_startproc
	endbr64
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movl	%esi, %ebp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	movq	%rdi, %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	call	*rec_longjmp_@GOTPCREL(%rip)
	movl	%ebp, %esi
	movq	%rbx, %rdi
	call	*__real_siglongjmp@GOTPCREL(%rip)
	.cfi_endproc
.LFE3:
	.size	__wrap_siglongjmp, .-__wrap_siglongjmp
	.p2align 4
	.globl	__wrap___longjmp_chk
	.hidden	__wrap___longjmp_chk
	.type	__wrap___longjmp_chk, @function
__wrap___longjmp_chk:
.LFB4:
	.cfi_startproc
	endbr64
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movl	%esi, %ebp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	movq	%rdi, %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	call	*rec_longjmp_@GOTPCREL(%rip)
	movl	%ebp, %esi
	movq	%rbx, %rdi
	call	*__real___longjmp_chk@GOTPCREL(%rip)
	.cfi_endproc
.LFE4:
	.size	__wrap___longjmp_chk, .-__wrap___longjmp_chk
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
