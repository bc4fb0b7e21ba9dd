 .pushsection ".note.gnu.property", "a"
 .p2align 3
 .long 1f - 0f
 .long 4f - 1f
 .long 5
0:
 .asciz "GNU"
1:
 .p2align 3
 .long 0xc0000002
 .long 3f - 2f
2:
 .long (0x1 | 0x2)
3:
 .p2align 3
4:
 .popsection
.macro WRAP name
 .globl __wrap_\name
 .hidden __wrap_\name
 .type __wrap_\name, @function
 .balign 16
__wrap_\name:
 .cfi_startproc
 endbr64
 cmpq $0, rec_shadow_(%rip)
 je 1f
 jmp *__real_\name@GOTPCREL(%rip)
1: ret
 .cfi_endproc
 .size __wrap_\name, . - __wrap_\name
.endm
 .hidden rec_shadow_, __fentry__, __return__
 .text
 WRAP __cyg_profile_func_enter
 WRAP __cyg_profile_func_exit
 .section .data.rel.ro, "aw"
 .globl rec_own_hooks_
 .hidden rec_own_hooks_
 .balign 8
rec_own_hooks_:
 .quad __fentry__, __return__
 .quad __wrap___cyg_profile_func_enter, __wrap___cyg_profile_func_exit
 .quad __real___cyg_profile_func_enter
 .section .note.GNU-stack, "", @progbits
