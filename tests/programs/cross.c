// What scripts/cross records on each processor: spans, traced functions, threads, a longjmp and a
// nap. It prints how long the nap took by the kernel's clock, within its span and around it. With
// an argument, it then dies of SIGKILL.
#include <librec.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define THREADS 3
#define ITEMS 50000

static jmp_buf failure;

__attribute__((no_instrument_function)) static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

KEPT static void leaf(void)
{
	__asm__ __volatile__("");
}

KEPT static void *worker(void *unused)
{
	for (int i = 0; i < ITEMS; i++) {
		SPAN_SCOPE("item");
		leaf();
	}
	return unused;
}

KEPT static void give_up(void)
{
	longjmp(failure, 1);
}

KEPT static void attempt(void)
{
	if (!setjmp(failure))
		give_up();
	leaf();
}

KEPT static void rest(void)
{
	long long before = now_ns();
	rec_span_t span = span_enter("nap");
	long long start = now_ns();

	usleep(200000);

	long long end = now_ns();

	span_exit(span);
	dprintf(STDOUT_FILENO, "%lld %lld\n", end - start, now_ns() - before);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, argv);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	attempt();
	rest();
	span_exit(span_enter_named("last"));
	return argc > 1 ? raise(SIGKILL) : 0;
}
