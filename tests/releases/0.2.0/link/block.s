	.file	"block.c"
	.text
	.p2align 4
	.globl	__sanitizer_cov_trace_pc
	.hidden	__sanitizer_cov_trace_pc
	.type	__sanitizer_cov_trace_pc, @function
__sanitizer_cov_trace_pc:
.LFB14:
	.cfi_startproc
	endbr64
	cmpq	$0, rec_shadow_(%rip)
	jne	.L9
.L1:
	ret
	.p2align 4,,10
	.p2align 3
.L9:
	movq	rec_gate_@GOTPCREL(%rip), %rax
	movq	(%rax), %rax
	testq	%rax, %rax
	je	.L1
	movq	(%rsp), %rdi
	leaq	__sanitizer_cov_trace_pc(%rip), %rsi
	jmp	*rec_block_@GOTPCREL(%rip)
	.cfi_endproc
.LFE14:
	.size	__sanitizer_cov_trace_pc, .-__sanitizer_cov_trace_pc
	.hidden	rec_shadow_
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
