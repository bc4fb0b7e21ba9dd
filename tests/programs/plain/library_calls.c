// Calls the C library in every way, and prints what some of its functions see of their callers.
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../functions/traced.h"

static int frames_wanted;

LEAF(after)

KEPT static int compare(const void *a, const void *b)
{
	void *frames[64];
	int count = backtrace(frames, frames_wanted);
	Dl_info place;

	for (int i = 0; i < count && dladdr(frames[i], &place); i++)
		printf("%s+%tx\n", basename(place.dli_fname),
		       (char *)frames[i] - (char *)place.dli_fbase);
	return *(const int *)a - *(const int *)b;
}

KEPT static void jumps_to_qsort(int *pair)
{
	qsort(pair, 2, sizeof(*pair), compare);
}

KEPT static void sorts(void)
{
	int pair[2] = { 2, 1 };

	for (int i = 0; i < 3; i++) {
		jumps_to_qsort(pair);
		qsort(pair, 2, sizeof(*pair), compare);
	}
	usleep(20000);
	after();
	WORK();
}

KEPT static void looks_back(void)
{
	int pair[2] = { 2, 1 };

	for (frames_wanted = 0; frames_wanted <= 64; frames_wanted = frames_wanted * 2 + 1)
		jumps_to_qsort(pair);
}

// With -fno-plt the addresses stay in registers. One is also compared, and so must stay true.
KEPT static void loops(void)
{
	static int (*volatile const known)(void) = (int (*)(void))getppid;
	int (*function)(void) = (int (*)(void))getppid;

	__asm__("" : "+r"(function));
	for (int i = frames_wanted; i < 5; i++)
		usleep(1);
	printf("%d %d\n", function() > 0, function == known);
	WORK();
}

KEPT static void in_child(void)
{
	execl("/bin/true", "true", NULL);
	_exit(1);
}

KEPT static void borrows_memory(void)
{
	int status = -1;

	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	if (!vfork())
		in_child(); // NOLINT(clang-analyzer-unix.Vfork)
	wait(&status);
	printf("%d\n", status);
	after();
	WORK();
}

int main(int argc, char **argv)
{
	SCENE(sorts)
	SCENE(loops)
	SCENE(looks_back)
	SCENE(borrows_memory)
	return 2;
}
