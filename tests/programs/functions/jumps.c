// Ways for C to leave a function without returning from it.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "traced.h"

#define ROUNDS 3
#define SIGNAL_STACK_SIZE (64 << 10)

static jmp_buf buffer;
static sigjmp_buf signal_buffer;
static volatile int handler_jumps;

LEAF(leaf)

// Its frame is larger than all that a jump skips, so stack position alone would misplace it.
KEPT static void after(void)
{
	char room[4096];

	__asm__ volatile("" : : "r"(room) : "memory");
}

KEPT static void dive(int depth)
{
	if (depth)
		dive(depth - 1);
	else if (!handler_jumps)
		longjmp(buffer, 1);
	WORK();
}

KEPT static void long_jumps(void)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		if (!setjmp(buffer))
			dive(2);
		after();
	}
}

KEPT static void nest(int depth)
{
	if (depth == 2 && setjmp(buffer))
		after();
	else if (depth)
		nest(depth - 1);
	else if (!handler_jumps)
		longjmp(buffer, 1);
	WORK();
}

KEPT static void into_recursion(void)
{
	nest(3);
	leaf();
	WORK();
}

KEPT static void handler(int signal)
{
	leaf();
	if (handler_jumps)
		siglongjmp(signal_buffer, signal);
}

KEPT static void interrupted(void)
{
	raise(SIGUSR1);
	leaf();
	WORK();
}

UNTRACED static void use_signal_stack(void *stack)
{
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
}

// Without @stack, the signal stack is inside the very frame that the handler jumps to.
KEPT static void *catch_signals(void *stack)
{
	char own[SIGNAL_STACK_SIZE];

	use_signal_stack(stack ? stack : own);
	for (volatile int i = 0; i < 2 * ROUNDS; i++) {
		handler_jumps = i % 2;
		if (!sigsetjmp(signal_buffer, 1))
			interrupted();
		after();
	}
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	return NULL;
}

// The thread's stack lies between two signal stacks.
UNTRACED static void on_three_stacks(void)
{
	size_t size = 1 << 20;
	char *memory =
		mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *stacks[] = { memory, memory + 2 * size, NULL };
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, memory + size, size);
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, &attributes, catch_signals, stacks[i]);
		pthread_join(thread, NULL);
	}
}

KEPT static void clean_up(void *unused)
{
	(void)unused;
	WORK();
}

KEPT static void destroy_value(void *unused)
{
	(void)unused;
	WORK();
}

KEPT static void block(int depth, const void *cancelled)
{
	if (depth)
		block(depth - 1, cancelled);
	else if (!cancelled)
		pthread_exit(NULL);
	else if (!pthread_cancel(pthread_self()))
		pause();
	WORK();
}

KEPT static void *doomed(void *cancelled)
{
	pthread_key_t key;

	pthread_key_create(&key, destroy_value);
	pthread_setspecific(key, &key);
	pthread_cleanup_push(clean_up, NULL);
	block(1, cancelled);
	pthread_cleanup_pop(0);
	return NULL;
}

UNTRACED static void end_threads(void)
{
	pthread_t thread;

	for (int cancelled = 0; cancelled < 2; cancelled++) {
		pthread_create(&thread, NULL, doomed, cancelled ? &thread : NULL);
		pthread_join(thread, NULL);
	}
}

int main(int argc, char **argv)
{
	SCENE(long_jumps)
	SCENE(into_recursion)
	SCENE(on_three_stacks)
	SCENE(end_threads)
	return 2;
}
