// Enters as many spans of different names as it is told, and prints its peak memory in KiB.
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	char name[32];

	for (long i = argc > 1 ? atol(argv[1]) : 0; i; i--) {
		snprintf(name, sizeof(name), "name-%ld", i);
		span_exit(span_enter_named(name));
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
	return 0;
}
