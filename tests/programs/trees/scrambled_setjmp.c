// Stands in for a C library that hides a jmp_buf's stack pointer in another way. x86-64 only.
#ifdef ROTATED
#define SCRAMBLE "xorq $0x5ec2e7, %rax; rolq $41, %rax\n"
#define UNSCRAMBLE "rorq $41, %rax; xorq $0x5ec2e7, %rax\n"
#else
#define SCRAMBLE "bswapq %rax\n"
#define UNSCRAMBLE SCRAMBLE
#endif

__asm__(".pushsection .text\n"
	".globl _setjmp, _longjmp\n"
	"_setjmp:\n"
	"movq %rbx, (%rdi); movq %rbp, 8(%rdi); movq %r12, 16(%rdi)\n"
	"movq %r13, 24(%rdi); movq %r14, 32(%rdi); movq %r15, 40(%rdi)\n"
	"leaq 8(%rsp), %rax\n" SCRAMBLE "movq %rax, 48(%rdi)\n"
	"movq (%rsp), %rax; movq %rax, 56(%rdi)\n"
	"xorl %eax, %eax; ret\n"
	"_longjmp:\n"
	"movq (%rdi), %rbx; movq 8(%rdi), %rbp; movq 16(%rdi), %r12\n"
	"movq 24(%rdi), %r13; movq 32(%rdi), %r14; movq 40(%rdi), %r15\n"
	"movq 48(%rdi), %rax\n" UNSCRAMBLE "movq %rax, %rsp\n"
	"movl %esi, %eax; jmp *56(%rdi)\n"
	".popsection\n");
