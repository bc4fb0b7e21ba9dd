// Many threads are held up as they get their rings, and a later one overtakes them.
#include <librec.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HELD 64 // their rings' headers fill a page at least

static __thread bool is_held;
static sem_t arrived, released;

int mprotect(void *address, size_t size, int protection)
{
	if (is_held) {
		is_held = false;
		sem_post(&arrived);
		sem_wait(&released);
	}
	return (int)syscall(SYS_mprotect, address, size, protection);
}

static void *record(void *holds)
{
	is_held = holds;
	span_exit(span_enter("work"));
	if (is_held)
		abort();
	return NULL;
}

int main(void)
{
	pthread_t threads[HELD];

	sem_init(&arrived, 0, 0);
	sem_init(&released, 0, 0);
	for (int i = 0; i < HELD; i++) {
		pthread_create(&threads[i], NULL, record, threads);
		sem_wait(&arrived);
	}
	record(NULL);

	int err = rec_flush();

	for (int i = 0; i < HELD; i++)
		sem_post(&released);
	for (int i = 0; i < HELD; i++)
		pthread_join(threads[i], NULL);
	return !!err;
}
