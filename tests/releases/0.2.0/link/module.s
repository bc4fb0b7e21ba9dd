	.file	"module.c"
	.text
	.p2align 4
	.type	module_open, @function
module_open:
.LFB0:
	.cfi_startproc
	endbr64
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	leaq	__return__(%rip), %rdx
	leaq	__fentry__(%rip), %rsi
	leaq	module_open(%rip), %rdi
	call	*rec_module_open_@GOTPCREL(%rip)
	movq	%rax, rec_shadow_(%rip)
	addq	$8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE0:
	.size	module_open, .-module_open
	.p2align 4
	.type	module_close, @function
module_close:
.LFB1:
	.cfi_startproc
	endbr64
	leaq	module_open(%rip), %rdi
	jmp	*rec_module_close_@GOTPCREL(%rip)
	.cfi_endproc
.LFE1:
	.size	module_close, .-module_close
	.section	.fini_array.00001,"aw"
	.align 8
	.type	closer, @object
	.size	closer, 8
closer:
	.quad	module_close
	.section	.init_array.00001,"aw"
	.align 8
	.type	opener, @object
	.size	opener, 8
opener:
	.quad	module_open
	.hidden	rec_shadow_
	.globl	rec_shadow_
	.bss
	.align 8
	.type	rec_shadow_, @object
	.size	rec_shadow_, 8
rec_shadow_:
	.zero	8
	.hidden	__fentry__
	.hidden	__return__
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
