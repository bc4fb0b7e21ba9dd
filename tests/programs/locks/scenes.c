// Uses pthread locks in the way that its argument names, and prints what each call returned.
#include <errno.h>
#include <librec.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define SHOW(call) printf("%s = %d\n", #call, call)
#define APART __attribute__((noinline))
#define ROUNDS 2000
#define THREADS 4

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t robust, many[1000];
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static mtx_t standard;
static sem_t ready;
static volatile long total;

static struct {
	long before[2];
	pthread_mutex_t lock;
} table = { .lock = PTHREAD_MUTEX_INITIALIZER };

static const struct timespec past = { 1 }, malformed = { 1, -1 };

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, argument);
	return thread;
}

static APART void touch(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	total++;
	pthread_mutex_unlock(lock);
}

static APART void touch_elsewhere(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	total += 2;
	pthread_mutex_unlock(lock);
}

static void *fail_to_take(void *unused)
{
	SHOW(pthread_mutex_trylock(&checked));
	SHOW(pthread_mutex_timedlock(&checked, &past));
	SHOW(pthread_mutex_unlock(&checked));
	SHOW(pthread_cond_wait(&cond, &checked));
	SHOW(pthread_rwlock_tryrdlock(&rwlock));
	SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past));
	return unused;
}

static void variants(void)
{
	errno = EDOM;
	SHOW(pthread_mutex_trylock(&mutex) + pthread_mutex_unlock(&mutex));
	SHOW(pthread_mutex_timedlock(&mutex, &past) + pthread_mutex_unlock(&mutex));
	SHOW(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past));
	SHOW(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past));
	SHOW(pthread_cond_timedwait(&cond, &mutex, &past));
	SHOW(pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &past));
	SHOW(pthread_mutex_unlock(&mutex));
	SHOW(pthread_mutex_lock(&recursive) + pthread_mutex_lock(&recursive));
	SHOW(pthread_mutex_unlock(&recursive) + pthread_mutex_unlock(&recursive));
	SHOW(pthread_mutex_unlock(&recursive));
	SHOW(pthread_rwlock_rdlock(&rwlock) + pthread_rwlock_tryrdlock(&rwlock));
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &past));
	SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &past));
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &malformed));
	for (int i = 0; i < 4; i++)
		SHOW(pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_trywrlock(&rwlock) + pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_timedwrlock(&rwlock, &past) + pthread_rwlock_unlock(&rwlock));
	SHOW(pthread_rwlock_wrlock(&rwlock) + pthread_mutex_lock(&checked));
	SHOW(pthread_mutex_lock(&checked));
	pthread_join(start(fail_to_take, NULL), NULL);
	SHOW(pthread_rwlock_unlock(&rwlock) + pthread_mutex_unlock(&checked));
	mtx_init(&standard, mtx_plain);
	SHOW(mtx_lock(&standard) + mtx_unlock(&standard));
	SHOW(errno);
	puts(strerror(EDOM)); // takes locks of the C library's own
}

static void *die_holding(void *unused)
{
	pthread_mutex_lock(&robust);
	return unused;
}

static void make_robust(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(lock, &attributes);
}

static void owner_dies(void)
{
	make_robust(&robust);
	pthread_join(start(die_holding, NULL), NULL);
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_unlock(&robust));
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_lock(&robust));
}

static void unlock(void *lock)
{
	pthread_mutex_unlock(lock);
}

static void *wait_for_ever(void *unused)
{
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock, &mutex);
	sem_post(&ready);
	while (total >= 0)
		pthread_cond_wait(&cond, &mutex);
	pthread_cleanup_pop(1);
	return unused;
}

static void cancel(void)
{
	pthread_t thread = start(wait_for_ever, NULL);
	void *result;

	sem_wait(&ready);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	SHOW(result == PTHREAD_CANCELED);
	touch(&mutex);
}

static void names(void)
{
	pthread_mutex_t *reused = calloc(1, sizeof(mutex));

	touch(&table.lock);
	touch(reused);
	touch_elsewhere(reused);
	memset(reused, 0, sizeof(mutex));
	touch_elsewhere(reused);
	make_robust(reused);
	touch(reused);
	make_robust(reused);
	touch_elsewhere(reused);
	for (int i = 0; i < 1000; i++)
		touch(&many[i]);
	free(reused);
}

static void *hammer(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		touch(&mutex);
		(i % 4 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&rwlock);
		pthread_rwlock_unlock(&rwlock);
	}
	return unused;
}

static void crowd(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		threads[i] = start(hammer, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", total);
}

// glibc sets this word to 2 before a thread sleeps on the mutex.
static APART void *holder(void *unused)
{
	pthread_mutex_lock(&mutex);
	sem_post(&ready);
	while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(1000);
	usleep(20000);
	pthread_mutex_unlock(&mutex);
	total++;
	return unused;
}

static APART void request(void)
{
	touch(&mutex);
	total++;
}

static void blocked(void)
{
	for (int i = 0; i < 20; i++)
		request();

	pthread_t thread = start(holder, NULL);

	sem_wait(&ready);
	request();
	pthread_join(thread, NULL);
}

static APART void *writer(void *unused)
{
	pthread_rwlock_wrlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
	return unused;
}

static APART void *late_reader(void *unused)
{
	struct timespec until;

	while (!pthread_rwlock_tryrdlock(&rwlock)) {
		pthread_rwlock_unlock(&rwlock);
		usleep(1000);
	}
	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += until.tv_nsec >= 980000000;
	until.tv_nsec = (until.tv_nsec + 20000000) % 1000000000;
	SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &until));
	return unused;
}

// A reader holds the lock, a writer waits for it, and a second reader waits behind the writer.
static void readers(void)
{
	pthread_rwlock_rdlock(&rwlock);

	pthread_t thread = start(writer, NULL);

	pthread_join(start(late_reader, NULL), NULL);
	pthread_rwlock_unlock(&rwlock);
	pthread_join(thread, NULL);
}

static void by_hand(void)
{
	for (int i = 0; i < 10; i++) {
		rec_lock_wait("given", &mutex);
		pthread_mutex_lock(&mutex);
		rec_lock_acquire("given", &mutex);
		rec_lock_release("given", &mutex);
		pthread_mutex_unlock(&mutex);
	}
}

static void forks(void)
{
	touch(&mutex);
	if (!fork()) {
		touch(&mutex);
		touch(&table.lock);
		_exit(0);
	}
	wait(NULL);
}

APART static void in_child(pthread_mutex_t *lock)
{
	SHOW(pthread_mutex_trylock(lock));
	SHOW(pthread_mutex_unlock(lock));
	fflush(stdout);
	_exit(0);
}

// The locks lie in shared memory, and do not say so. That works while nobody has to sleep.
static void shares(void)
{
	pthread_mutex_t *locks = mmap(NULL, 2 * sizeof(*locks), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	pthread_mutex_init(&locks[0], NULL);
	pthread_mutex_init(&locks[1], NULL);
	if (!fork()) {
		touch(&table.lock);
		touch(&locks[1]);
		in_child(&locks[0]);
	}
	wait(NULL);
	touch(&mutex);
	touch(&recursive);
	touch(&locks[1]);
	pthread_mutex_lock(&locks[0]);
	if (!fork())
		_exit(pthread_mutex_trylock(&locks[0]));
	wait(NULL);
	pthread_mutex_unlock(&locks[0]);
}

// Each line of input takes the mutex, which is held when the first one comes.
static void serves(void)
{
	char line[16];

	pthread_mutex_lock(&mutex);
	while (puts("ready") >= 0 && !fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		pthread_mutex_unlock(&mutex);
		touch(&table.lock);
		pthread_mutex_lock(&mutex);
	}
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "variants", variants }, { "owner_dies", owner_dies }, { "cancel", cancel },
		{ "names", names },       { "crowd", crowd },           { "blocked", blocked },
		{ "readers", readers },   { "by_hand", by_hand },       { "forks", forks },
		{ "serves", serves },     { "shares", shares },
	};

	sem_init(&ready, 0, 0);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
		if (count > 1 && !strcmp(arguments[1], scenes[i].name))
			scenes[i].run();
	return 0;
}
