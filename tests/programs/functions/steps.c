// Counts the instructions of each probe, by stepping through it. x86-64 only.
#include <librec.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "traced.h"

#define TRAP_FLAG "0x100"

static volatile long steps;

UNTRACED static void on_trap(int signal)
{
	(void)signal;
	steps++;
}

UNTRACED KEPT static void nothing(void)
{
	WORK();
}

UNTRACED KEPT static void span(void)
{
	span_exit(span_enter("span"));
}

LEAF(function)

UNTRACED static void tell_kernel(int flags)
{
	char *area = (char *)__builtin_thread_pointer() + __rseq_offset;

	if (syscall(SYS_rseq, area, __rseq_size > 32 ? __rseq_size : 32, flags, RSEQ_SIG))
		abort();
}

UNTRACED KEPT static long count(void (*work)(void))
{
	// Each step is a signal, which would abort a restartable sequence that the kernel knew of.
	tell_kernel(RSEQ_FLAG_UNREGISTER);
	steps = 0;
	__asm__ volatile("pushfq; orq $" TRAP_FLAG ", (%%rsp); popfq" ::: "memory", "cc");
	work();
	__asm__ volatile("pushfq; andq $~" TRAP_FLAG ", (%%rsp); popfq" ::: "memory", "cc");
	tell_kernel(0);
	return steps;
}

// The fewest of several, since one may meet the end of a segment.
UNTRACED static void measure(const char *name, void (*work)(void))
{
	long fewest = 1L << 30;

	for (int i = 0; i < 10000; i++)
		work();
	for (int i = 0; i < 3; i++) {
		long added = count(work) - count(nothing);

		fewest = added < fewest ? added : fewest;
	}
	printf("%s %ld\n", name, fewest);
}

KEPT static void parent(void)
{
	static int calls;

	// The second call is the one that sampling leaves out.
	if (calls++)
		measure("child", function);
	WORK();
}

UNTRACED int main(void)
{
	signal(SIGTRAP, on_trap);
	measure("span", span);
	measure("function", function);
	parent();
	parent();
	return 0;
}
