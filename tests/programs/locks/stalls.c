// Makes `request` slow in the way that its argument names.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline, optnone))
#else
#define APART __attribute__((noipa))
#endif
#define HOLD_US 60000

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

static inline __attribute__((always_inline)) void await_waiter(pthread_mutex_t *lock)
{
	while (__atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(1000);
}

// Holds @lock until @awaited has had a waiter for a while.
static inline __attribute__((always_inline)) void hold(pthread_mutex_t *lock,
						       pthread_mutex_t *awaited)
{
	pthread_mutex_lock(lock);
	sem_post(&is_held);
	await_waiter(awaited);
	usleep(HOLD_US);
	pthread_mutex_unlock(lock);
}

static APART void *saver(void *unused)
{
	hold(&outer, &outer);
	return unused;
}

static APART void *logger(void *unused)
{
	hold(&outer, &outer);
	return unused;
}

static APART void *last(void *unused)
{
	hold(&inner, &outer);
	return unused;
}

static APART void *middle(void *unused)
{
	pthread_mutex_lock(&outer);
	sem_post(&is_held);
	pthread_mutex_lock(&inner);
	pthread_mutex_unlock(&inner);
	pthread_mutex_unlock(&outer);
	return unused;
}

static void *killer(void *unused)
{
	sem_post(&is_held);
	await_waiter(&outer);
	await_waiter(&inner);
	usleep(HOLD_US);
	kill(getpid(), SIGKILL);
	return unused;
}

static APART int look(const char *key)
{
	return *key;
}

static APART void request(int looks, pthread_mutex_t *lock)
{
	while (looks--)
		look("key");
	if (lock) {
		pthread_mutex_lock(lock);
		pthread_mutex_unlock(lock);
	}
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	sem_wait(&is_held);
	return thread;
}

static void wait_behind(void *(*run)(void *))
{
	pthread_t thread = start(run);

	request(0, &outer);
	pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
	const char *scene = arguments[count - 1];

	sem_init(&is_held, 0, 0);
	for (int i = 0; i < 30; i++)
		request(0, NULL);
	if (!strcmp(scene, "holders")) {
		for (int i = 0; i < 3; i++)
			wait_behind(i ? logger : saver);
	} else if (!strcmp(scene, "chain")) {
		start(last);
		wait_behind(middle);
	} else if (!strcmp(scene, "deadlock")) {
		pthread_mutex_lock(&inner);
		start(killer);
		wait_behind(middle);
	} else {
		request(30000, NULL);
	}
	return 0;
}
