// The rules change while functions are open. usage: changes SCENE OPTION OFF_VALUE ON_VALUE
#include <librec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "traced.h"

#define THREADS 3

static char **arguments;
static atomic_bool stopping;
static atomic_ulong laps;

// Hot calls give the hooks time to be patched out, and flushes let the library see what is open.
LEAF(hot)
LEAF(after)

UNTRACED static void turn(int on)
{
	if (rec_set(arguments[2], arguments[3 + on]))
		exit(3);
	for (int i = 0; i < 4; i++)
		rec_flush();
	for (int i = 0; !on && i < 2000; i++)
		hot();
}

KEPT static void turns(int on)
{
	turn(on);
	WORK();
}

KEPT static void jumps(int on)
{
	turns(on);
}

// Off in the first call and on again in the third, so only the first and the fourth are recorded.
KEPT static void nest(int depth)
{
	if (depth == 1 || depth == 3)
		turn(depth == 3);
	if (depth < 4)
		nest(depth + 1);
	after();
	WORK();
}

KEPT static void turns_and_jumps(void)
{
	turn(0);
	turns(1);
}

KEPT static void in_order(void)
{
	jumps(0);
	jumps(1);
	after();
	nest(1);
	after();
	turns_and_jumps();
	after();
}

KEPT static void sampled(int changes)
{
	if (changes)
		turn(0);
	WORK();
}

KEPT static void unsampled(void)
{
	sampled(0);
	after();
	sampled(1);
	after();
}

KEPT static void d(void)
{
	hot();
	WORK();
}

static void (*volatile pointer)(void) = d;

KEPT static void c(void)
{
	hot();
	pointer();
}

KEPT static void b(void)
{
	c();
}

KEPT static void a(void)
{
	b();
	after();
	b();
}

KEPT static void *spin(void *unused)
{
	for (unsigned i = 1; !stopping; i++) {
		a();
		laps++;
		if (!(i % 512))
			usleep(50);
	}
	return unused;
}

// Goes round all the values that it is given.
KEPT static void at_random(void)
{
	pthread_t threads[THREADS];
	int values = 0;

	while (arguments[3 + values])
		values++;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, spin, NULL);
	for (int i = 0; values && i < 150; i++) {
		usleep(rand() % 500);
		if (rec_set(arguments[2], arguments[3 + i % values]))
			exit(3);
		// Then some thread has made a whole lap under this value.
		for (unsigned long seen = laps; laps <= seen + THREADS;)
			usleep(50);
	}
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	arguments = argv;
	SCENE(in_order)
	SCENE(unsampled)
	SCENE(at_random)
	return 2;
}
