// A naked function has no exit hook, and no room for an entry hook's arguments.
#include <stdio.h>
#include <unistd.h>

#include "../functions/traced.h"

__attribute__((naked, noinline)) int add5(int x __attribute__((unused)))
{
	__asm__("lea 5(%rdi), %eax; ret");
}

int main(void)
{
	int r = add5(1);
	usleep(50000);
	printf("%d\n", r);
	return 0;
}
