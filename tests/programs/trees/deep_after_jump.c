// The call after the jump lies deeper in the stack than the calls that it left, so only the jmp_buf
// tells that they have ended.
#include <setjmp.h>

#define KEPT __attribute__((noinline))

static jmp_buf place;

KEPT static void thrower(void)
{
	_longjmp(place, 1);
}

KEPT static void after(void *room)
{
	__asm__ volatile("" : : "r"(room));
}

int main(int argc, char **argv)
{
	if (!_setjmp(place))
		thrower();
	after(__builtin_alloca(4096 * (unsigned long)argc));
	return !argv;
}
