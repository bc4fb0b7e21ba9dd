// An ifunc resolver runs, with its hooks, before libc is set up.
#include <stdio.h>

#include "../functions/traced.h"

KEPT static int plain_add(int a)
{
	return a + 1;
}

static void *choose(void)
{
	return plain_add;
}
int add(int) __attribute__((ifunc("choose")));

int main(void)
{
	printf("%d\n", add(1));
	return 0;
}
