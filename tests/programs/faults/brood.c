// Forks a child for each line of its input, and answers with the child's pid. The child records
// some 30 KB and calls _exit(): at once, or after the line "stay" only when the parent has ended.
#include "support.h"

static void work(void)
{
	uint64_t noise = (uint64_t)getpid();

	for (int i = 0; i < 3000; i++) {
		rec_span_t span = span_enter("work");

		noise = noise * 6364136223846793005u + 1442695040888963407u;
		span_attr(span, "noise", noise);
		span_exit(span);
	}
}

static void serve(char **arguments)
{
	SPAN_SCOPE("main");
	int lifeline[2];
	char line[16];

	(void)arguments;
	CHECK(!pipe(lifeline));
	while (fgets(line, sizeof(line), stdin)) {
		bool stays = !strcmp(line, "stay\n");
		pid_t child = fork();

		if (!child) {
			close(lifeline[1]);
			work();
			if (stays)
				dprintf(STDOUT_FILENO, "%d\n", getpid());
			_exit(stays && read(lifeline[0], line, 1));
		}
		if (stays)
			continue;
		reap(child);
		dprintf(STDOUT_FILENO, "%d\n", child);
	}
}

SCENARIOS(SCENARIO(serve))
