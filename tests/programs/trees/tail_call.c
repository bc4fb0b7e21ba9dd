// A tail call between two traced functions.
#include "../functions/traced.h"

volatile int sink;

KEPT int leaf(int x)
{
	return sink += x;
}

KEPT int outer(int x)
{
	sink++;
	return leaf(x * 2);
}

int main(int argc, char **argv)
{
	(void)argv;
	outer(argc);
	return 0;
}
