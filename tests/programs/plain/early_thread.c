// A library whose constructor starts a thread, and whose destructor waits for it.
#include <pthread.h>
#include <stdatomic.h>

#include "../functions/traced.h"

static pthread_t thread;
static atomic_bool is_over;

LEAF(spin)

KEPT static void *work(void *unused)
{
	do
		spin();
	while (!is_over);
	return unused;
}

KEPT __attribute__((constructor)) static void set_up(void)
{
	pthread_create(&thread, NULL, work, NULL);
}

KEPT __attribute__((destructor)) static void tear_down(void)
{
	is_over = 1;
	pthread_join(thread, NULL);
}
