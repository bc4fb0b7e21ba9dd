// Overflows its stack, and says so from a signal stack of as many bytes as it is told.
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../functions/traced.h"

#define GUARD 65536

KEPT static void say(void)
{
	if (write(1, "overflow\n", 9) < 0)
		_exit(1);
}

KEPT static void on_fault(int number)
{
	say();
	_exit(number == SIGSEGV ? 9 : 1);
}

KEPT static int dive(int depth)
{
	volatile char room[4000];

	room[0] = (char)depth;
	return depth ? dive(depth - 1) + room[0] : 0;
}

int main(int argc, char **argv)
{
	size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	char *stack = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_ONSTACK };

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	mprotect(stack + GUARD, size, PROT_READ | PROT_WRITE);
	sigaltstack(&(stack_t){ .ss_sp = stack + GUARD, .ss_size = size }, NULL);
	sigaction(SIGSEGV, &action, NULL);
	return dive(1 << 20);
}
