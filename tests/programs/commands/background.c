// One request of a hundred forks a long job, and returns at once.
#include "../faults/support.h"

int main(void)
{
	SPAN_SCOPE("main");
	pid_t child = 0;

	for (int i = 0; i < 100; i++) {
		SPAN_SCOPE("request");

		if (i == 50 && !(child = fork())) {
			span_enter("save");
			SPANS("page", 1000);
			exit(0);
		}
		if (i == 70)
			SPANS("slow_path", 10);
	}
	reap(child);
	return 0;
}
