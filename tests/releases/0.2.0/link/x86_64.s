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
       
       
       
       
 .hidden rec_shadow_
.macro FIND_CELL cell
 movq (%rsp), \cell
 andq $-4, \cell
 addq rec_shadow_(%rip), \cell
.endm
.macro STORE_RECORD at, scratch, scratch32, give_up
 FIND_CELL \scratch
 movl (\scratch), \scratch32
 testl \scratch32, \scratch32
 jle \give_up
 movl \scratch32, (\at)
 leal 8(%rsp), \scratch32
 movl \scratch32, 4(\at)
 prefetchw 512(\at)
.endm
.macro HOOK name, library
 .section .data.rel.ro, "aw"
 .balign 32
.Llogical_sequence\@:
 .quad 0, .Llogical_start\@, .Llogical_end\@ - .Llogical_start\@, .Lgive_up\@
.Ltimed_sequence\@:
 .quad 0, .Ltimed_start\@, .Ltimed_end\@ - .Ltimed_start\@, .Lgive_up\@
 .text
 .balign 64
 .globl \name
 .hidden \name
 .type \name, @function
\name:
 .cfi_startproc
 endbr64
 cmpq $0, rec_shadow_(%rip)
 je .Ltoo_early\@
 movq %rax, (-8)(%rsp)
 movq %rdx, (-16)(%rsp)
 movq %r10, (-24)(%rsp)
 movq %r11, (-32)(%rsp)
 movq rec_thread_@gottpoff(%rip), %r11
 movq %fs:0(%r11), %r10
 cmpq $0, 0(%r10)
 je .Ltimed\@
 movq %fs:8(%r11), %rdx
 movq %fs:16(%r11), %r11
 leaq .Llogical_sequence\@(%rip), %rax
 movq %rax, (%r11)
.Llogical_start\@:
 movq (%rdx), %rax
 cmpq 0(%r10), %rax
 jae .Lgive_up\@
 addq 16(%r10), %rax
 STORE_RECORD %rax, %r10, %r10d, .Lgive_up\@
 addq $8, (%rdx)
.Llogical_end\@:
 movq $0, (%r11)
 movq (-8)(%rsp), %rax; movq (-16)(%rsp), %rdx; movq (-24)(%rsp), %r10; movq (-32)(%rsp), %r11
.Ltoo_early\@:
 ret
 .balign 16
.Ltimed\@:
 cmpq $0, 8(%r10)
 je .Lask\@
 movq %fs:16(%r11), %rdx
 leaq .Ltimed_sequence\@(%rip), %rax
 movq %rax, (%rdx)
.Ltimed_start\@:
 movq %fs:8(%r11), %rdx
 movq (%rdx), %rdx
 cmpq 8(%r10), %rdx
 jae .Lgive_up\@
 movq 16(%r10), %r10
 addq %rdx, %r10
 STORE_RECORD %r10, %rax, %eax, .Lgive_up\@
 rdtsc
 movl %eax, 8(%r10)
 movl %edx, 12(%r10)
 movq %fs:8(%r11), %rdx
 movq %fs:16(%r11), %r11
 addq $16, (%rdx)
.Ltimed_end\@:
 movq $0, (%r11)
 movq (-8)(%rsp), %rax; movq (-16)(%rsp), %rdx; movq (-24)(%rsp), %r10; movq (-32)(%rsp), %r11
 ret
 .byte 0x0f, 0x1f, 0x05
 .long 0x53053053
.Lgive_up\@:
 movq rec_thread_@gottpoff(%rip), %r11
 movq %fs:16(%r11), %r11
 movq $0, (%r11)
.Lask\@:
 FIND_CELL %r10
 jmp *\library@GOTPCREL(%rip)
 .cfi_endproc
 .size \name, . - \name
.endm
 HOOK __fentry__, rec_fentry_
 HOOK __return__, rec_return_
 .section .note.GNU-stack, "", @progbits
