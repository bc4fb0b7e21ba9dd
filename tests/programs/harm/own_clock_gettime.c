// Has its own, traced, version of a function that the library calls.
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t c, struct timespec *t)
{
	return (int)syscall(SYS_clock_gettime, c, t);
}

__attribute__((noinline)) void work(void)
{
	__asm__ volatile("");
}

int main(void)
{
	for (int i = 0; i < 100000; i++)
		work();
	puts("done");
	return 0;
}
