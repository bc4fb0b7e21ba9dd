// usage: args COUNT
// Calls an empty function, and prints the seconds that the loop took: in all, and on the processor.
#include <stdio.h>
#include <stdlib.h>

#include "now.h"

__attribute__((noinline, weak)) void empty(long number, int small, const char *name)
{
	__asm__ __volatile__("" : : "r"(number), "r"(small), "r"(name));
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	double began = now(CLOCK_MONOTONIC), used = now(CLOCK_THREAD_CPUTIME_ID);

	for (; count; count--)
		empty(count, (int)count & 255, "a name");
	printf("%.9f %.9f\n", now(CLOCK_MONOTONIC) - began, now(CLOCK_THREAD_CPUTIME_ID) - used);
	return 0;
}
