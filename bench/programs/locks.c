// locks KIND TURNS: takes and lets go of a free lock, and prints the thread's processor time for
// each turn in nanoseconds.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// On a second thread, since glibc's locks take a short cut while there is only one.
static void *run(void *given)
{
	char **arguments = given;
	long turns = atol(arguments[2]);
	int reads = !strcmp(arguments[1], "rwlock");
	double start = now();

	for (long i = 0; i < turns; i++) {
		if (reads) {
			pthread_rwlock_rdlock(&rwlock);
			pthread_rwlock_unlock(&rwlock);
		} else {
			pthread_mutex_lock(&mutex);
			pthread_mutex_unlock(&mutex);
		}
	}
	printf("%f\n", (now() - start) / (double)turns);
	return NULL;
}

int main(int count, char **arguments)
{
	pthread_t thread;

	return count != 3 || pthread_create(&thread, NULL, run, arguments) ||
	       pthread_join(thread, NULL);
}
