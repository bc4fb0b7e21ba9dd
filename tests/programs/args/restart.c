// Calls a function in a recording that notes callers, and from the same place in one that does not.
#include <librec.h>
#include <stdlib.h>

static volatile int rounds = 3, result;

__attribute__((noinline)) int twice(int n)
{
	return 2 * n;
}

__attribute__((noinline)) void work(void)
{
	for (int i = 0; i < rounds; i++)
		result = twice(i);
}

int main(void)
{
	work();
	setenv("REC_OUTPUT", "second", 1);
	setenv("REC_CALLERS", "off", 1);
	if (rec_stop() || rec_start(NULL))
		return 1;
	work();
	return 0;
}
