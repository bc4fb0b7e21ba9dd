// Makes a page of its own code writable, as mocking libraries do, and writes to it much later.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../functions/traced.h"

KEPT int answer(void)
{
	return 1;
}

KEPT int helper(int x)
{
	return x + 1;
}

int main(void)
{
	int (*volatile ask)(void) = answer;
	int s = 0;

	mprotect((void *)((uintptr_t)answer & ~4095ul), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (int i = 0; i < 5000; i++)
		s = helper(s);
	memcpy((void *)answer, "\xb8\x2a\0\0\0\xc3", 6); /* mov $42,%eax; ret */
	printf("%d %d\n", ask(), s);
}
