// `outer` jumps to `leaf`, which sampling may leave out. `after` then has the same stack pointer.
#include "../functions/traced.h"

LEAF(leaf)
LEAF(after)

KEPT static void outer(void)
{
	leaf();
}

static void (*volatile pointer)(void) = leaf;

KEPT static void by_pointer(void)
{
	pointer();
}

int main(void)
{
	for (int i = 0; i < 900; i++) {
		outer();
		after();
		by_pointer();
		after();
	}
	return 0;
}
