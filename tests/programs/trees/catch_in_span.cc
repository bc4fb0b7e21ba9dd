// An exception passes a return stub, and lands in the frame that a span is written in.
#include <librec.h>

#include "../functions/traced.h"

LEAF(after)

UNTRACED KEPT static void throws()
{
	throw 1;
}

KEPT static void jumps()
{
	throws();
}

KEPT static void catches()
{
	SPAN_SCOPE("request");
	try {
		jumps();
	} catch (int) {
		after();
	}
}

int main()
{
	for (int i = 0; i < 4; i++)
		catches();
}
