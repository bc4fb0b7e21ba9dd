// usage: stopwatch RESULT COMMAND...
// Runs a command, and writes what it used to the file RESULT, as JSON. A child's peak memory starts
// at that of its parent, so this must be a small program.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "now.h"

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

// The processor time of the first thread alone, which can be read until the process is reaped.
static double first_thread_seconds(pid_t pid)
{
	char text[64];
	double ns = 0;

	snprintf(text, sizeof(text), "/proc/%d/schedstat", pid);

	FILE *file = fopen(text, "r");

	if (!file)
		return 0;
	if (fgets(text, sizeof(text), file))
		ns = strtod(text, NULL);
	(void)fclose(file);
	return ns / 1e9;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	double began = now(CLOCK_MONOTONIC);
	pid_t pid = fork();
	struct rusage usage;
	siginfo_t ending;

	if (pid == 0) {
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	if (pid < 0 || waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOWAIT))
		return 2;

	double wall = now(CLOCK_MONOTONIC) - began, first = first_thread_seconds(pid);
	FILE *result = fopen(argv[1], "w");

	if (!result)
		return 2;
	wait4(pid, NULL, 0, &usage);
	fprintf(result,
		"{\"wall\": %.9f, \"cpu\": %.9f, \"first_thread_cpu\": %.9f, \"mib\": %f}\n", wall,
		seconds(usage.ru_utime) + seconds(usage.ru_stime), first,
		(double)usage.ru_maxrss / 1024);
	if (fclose(result))
		return 2;
	return ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
}
