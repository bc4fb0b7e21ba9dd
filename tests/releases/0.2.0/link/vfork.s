	.file	"vfork.c"
	.text
#APP
	.pushsection .text
.globl __wrap_vfork
.hidden __wrap_vfork
.type __wrap_vfork, %function
.balign 16
__wrap_vfork:
endbr64
jmp rec_vfork_@PLT
.size __wrap_vfork, . - __wrap_vfork
.popsection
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
