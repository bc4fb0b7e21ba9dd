// Gives up its privileges, its folder and its descriptors, and then records some 300 KB.
#include "support.h"

int main(void)
{
	SPAN_SCOPE("main");
	uint64_t noise = 1;

	CHECK(!setuid(65534) && !chdir("/") && !close_range(3, ~0u, 0));
	for (int i = 0; i < 30000; i++) {
		rec_span_t span = span_enter("work");

		noise = noise * 6364136223846793005u + 1442695040888963407u;
		span_attr(span, "noise", noise);
		span_exit(span);
	}
	return 0;
}
