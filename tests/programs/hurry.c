// For LD_PRELOAD: each look at a clock finds it a second later, so any work proves long. With
// HURRY_HOLD=N, look number N waits for the end of standard input. HURRY_STILL stops the clock.
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
	static atomic_long looks;
	const char *hold = getenv("HURRY_HOLD");
	char byte;

	(void)clock;
	*now = (struct timespec){ .tv_sec = getenv("HURRY_STILL") ? 1 : ++looks };
	while (hold && now->tv_sec == strtol(hold, NULL, 10) && read(STDIN_FILENO, &byte, 1))
		;
	return 0;
}
