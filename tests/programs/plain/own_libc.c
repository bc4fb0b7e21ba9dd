// Defines functions of the C library that patching might use, and then waits for its input to end.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile char *)to)[i] = ((const char *)from)[i];
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const volatile unsigned char *first = a, *second = b;

	for (size_t i = 0; i < size; i++)
		if (first[i] != second[i])
			return first[i] - second[i];
	return 0;
}

static long (*real_syscall)(long, ...);

long syscall(long number, ...)
{
	long words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int main(void)
{
	real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	dprintf(1, "ready\n");
	while (getchar() != EOF)
		dprintf(1, "%d\n", memcmp("a", "b", 1));
	return 0;
}
