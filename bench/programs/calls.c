// usage: calls COUNT
// Calls an empty function, which a tracer is to record, and prints the seconds that the loop took.
#include <stdio.h>
#include <stdlib.h>

#include "now.h"

__attribute__((noinline)) void empty(void)
{
	__asm__ __volatile__("");
}

int main(int argc, char **argv)
{
	unsigned long count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	double began = now(CLOCK_MONOTONIC);

	for (; count; count--)
		empty();
	printf("%.9f\n", now(CLOCK_MONOTONIC) - began);
	return 0;
}
