// A system call that goes through no function of libc's, since the program may have its own,
// traced, version of that. It leaves errno alone. Return: the result, or a negative errno.
#pragma once

#include <sys/syscall.h>

static inline long raw_syscall(long number, long a, long b, long c, long d)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d;

	__asm__ __volatile__("syscall"
			     : "+a"(number)
			     : "D"(a), "S"(b), "d"(c), "r"(r10)
			     : "rcx", "r11", "memory");
	return number;
#else
#ifdef __aarch64__
#define IN(name, on_arm, on_riscv) register long name __asm__(on_arm)
#define TRAP "svc 0"
#else
#define IN(name, on_arm, on_riscv) register long name __asm__(on_riscv)
#define TRAP "ecall"
#endif
	IN(which, "x8", "a7") = number;
	IN(first, "x0", "a0") = a;
	IN(second, "x1", "a1") = b;
	IN(third, "x2", "a2") = c;
	IN(fourth, "x3", "a3") = d;

	__asm__ __volatile__(TRAP
			     : "+r"(first)
			     : "r"(which), "r"(second), "r"(third), "r"(fourth)
			     : "memory");
	return first;
#undef IN
#undef TRAP
#endif
}
