// Each argument picks a way through the code. Tests find lines by the words in their comments.
// clang-format off
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noinline))

static volatile int total;
static jmp_buf landing;

TRACED static void leaf(void)
{
	total++; // LEAF
}

TRACED void unused(void);
void unused(void)
{
	total = 0; // UNUSED
}

TRACED static void arms(int n)
{
	leaf(); leaf(); leaf(); leaf(); leaf(); leaf();
	if (n > 2) total += 3; else total -= 7; // ARMS
	leaf(); // JOIN
}

TRACED static void loop(int n)
{
	for (int i = 0; i < n; i++) { // FOR
		if (total == 5000) // RARE
			total = 9; // LATE
		leaf(); // BODY
	}
}

TRACED static int recurse(int n)
{
	if (n < 2) // BASE
		return total;
	return recurse(n - 1) + recurse(n - 2);
}

TRACED static void leave(int how)
{
	if (how == 1)
		exit(0); // EXIT
	if (how == 2)
		longjmp(landing, 1); // JUMP
	if (how == 3) {
		total++; // DOOMED
		*(volatile int *)(size_t)(total & 0) = 1; // CRASH
		total++; // BEYOND
	}
}

TRACED static void cut(int how)
{
	total++; // BEFORE
	leave(how); // CALL
	total++; // AFTER
}

static void *work(void *n)
{
	arms((int)(size_t)n);
	return NULL;
}

int main(int argc, char **argv)
{
	for (volatile int i = 1; i + 1 < argc; i += 2) {
		int n = (int)strtol(argv[i + 1], NULL, 10);
		pthread_t thread;

		if (!strcmp(argv[i], "arms"))
			arms(n);
		if (!strcmp(argv[i], "loop"))
			loop(n);
		if (!strcmp(argv[i], "set"))
			total = n;
		if (!strcmp(argv[i], "recurse"))
			recurse(n);
		if (!strcmp(argv[i], "thread") && !pthread_create(&thread, NULL, work, (void *)(size_t)n))
			pthread_join(thread, NULL);
		if (!strcmp(argv[i], "cut") && !setjmp(landing))
			cut(n);
	}
	return 0;
}
