// Locks its memory, as a real-time program would, and then records more than one segment holds.
#include <librec.h>
#include <stdio.h>
#include <sys/mman.h>

int main(void)
{
	SPAN_SCOPE("main");
	if (mlockall(MCL_CURRENT | MCL_FUTURE)) {
		perror("mlockall");
		return 1;
	}
	for (int i = 0; i < 100000; i++)
		span_exit(span_enter("work"));
	puts("locked");
}
