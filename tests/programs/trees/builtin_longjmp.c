// A jump that no wrapper sees.
#include "../functions/traced.h"

void *buf[5];
volatile int sink;

KEPT void deep(void)
{
	__builtin_longjmp(buf, 1);
}

KEPT void mid(void)
{
	deep();
	sink++;
}

KEPT void after(void)
{
	sink++;
}

int main(void)
{
	if (!__builtin_setjmp(buf))
		mid();
	after();
	return 0;
}
