// `middle` has jumped to the function that leaves by longjmp.
#include <setjmp.h>

#include "../functions/traced.h"

static jmp_buf jb;
volatile int v = 1;

KEPT int thrower(void)
{
	if (v)
		longjmp(jb, 1);
	return 0;
}

KEPT int middle(void)
{
	v++;
	return thrower();
}

KEPT int outer(void)
{
	return middle() + 1;
}

int main(void)
{
	if (!setjmp(jb))
		outer();
	return 0;
}
