	.file	"module.c"
	.text
	.p2align 4
	.type	module_open, @function
module_open:
.LFB1:
	.cfi_startproc
	endbr64
	subq	$8, %rsp
	.cfi_def_cfa_offset 16
	movq	rec_own_hooks_@GOTPCREL(%rip), %rsi
	leaq	module_open(%rip), %rdi
	testq	%rsi, %rsi
	je	.L2
	call	*rec_module_open2_@GOTPCREL(%rip)
.L3:
	movq	%rax, rec_shadow_(%rip)
	leaq	rec_return_stubs_(%rip), %rdi
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	jmp	*rec_module_stubs_@GOTPCREL(%rip)
	.p2align 4,,10
	.p2align 3
.L2:
	.cfi_restore_state
	leaq	__return__(%rip), %rdx
	leaq	__fentry__(%rip), %rsi
	call	*rec_module_open_@GOTPCREL(%rip)
	jmp	.L3
	.cfi_endproc
.LFE1:
	.size	module_open, .-module_open
	.p2align 4
	.type	module_close, @function
module_close:
.LFB2:
	.cfi_startproc
	endbr64
	leaq	module_open(%rip), %rdi
	jmp	*rec_module_close_@GOTPCREL(%rip)
	.cfi_endproc
.LFE2:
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
	.weak	rec_own_hooks_
	.hidden	__fentry__
	.hidden	__return__
	.hidden	rec_return_stubs_
	.hidden	rec_own_hooks_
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
