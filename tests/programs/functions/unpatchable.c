// A program to trace without a rebuild, with a function that has no room for a patch.
// usage: unpatchable [wait]
#include <stdio.h>

#define KEPT __attribute__((noinline))

__asm__(".text\n"
	".type cramped, @function\n"
	"cramped: .cfi_startproc; ret; .cfi_endproc\n"
	".size cramped, 1\n"
	".type neighbour, @function\n"
	"neighbour: .cfi_startproc; movl $1, %eax; movl $2, %eax; ret; .cfi_endproc\n"
	".size neighbour, . - neighbour\n"
	".p2align 4\n");

void cramped(void);
int neighbour(void);

static volatile int sink;

KEPT void never(void)
{
	puts("never");
	sink++;
}

// GCC inlines the test into the callers, and makes split.part.0 of the rest.
void split(int value)
{
	if (__builtin_expect(value < 10, 1))
		return;
	for (int i = 0; i < value; i++)
		sink += printf("%d %d", i, sink) + printf(" %d", value) + puts("") + fflush(stdout);
	sink += printf("%d", sink) + printf(" %d", value) + puts("") + fflush(stdout);
}

static void (*volatile whole)(int) = split;

KEPT void work(int value)
{
	cramped();
	sink += neighbour();
	split(value);
	whole(value);
	whole(0);
	sink++;
}

int main(int argc, char **argv)
{
	(void)argv;
	work(argc + 10);
	if (argc > 1)
		sink += getchar();
	if (argc > 2)
		never();
	return 0;
}
