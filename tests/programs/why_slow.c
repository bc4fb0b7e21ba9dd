// Three requests take 100 ms: one computes, one sleeps, and one waits for a mutex.
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline, optnone))
#else
#define APART __attribute__((noipa))
#endif

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

static void *holder(void *unused)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&is_held);
	usleep(100000);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

static inline __attribute__((always_inline, no_instrument_function)) long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

APART void request(const char *key)
{
	if (*key == 'c')
		for (long end = cpu_ns() + 100000000; cpu_ns() < end;)
			;
	if (*key == 's')
		usleep(100000);
	if (*key == 'l') {
		pthread_mutex_lock(&table_lock);
		pthread_mutex_unlock(&table_lock);
	}
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 100; i++)
		request("fast");
	request("cpu");
	request("sleep");
	sem_init(&is_held, 0, 0);
	pthread_create(&thread, NULL, holder, NULL);
	sem_wait(&is_held);
	request("lock");
	return pthread_join(thread, NULL);
}
