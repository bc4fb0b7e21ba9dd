// A program with a malloc of its own, which records while it holds its lock, under a timer whose
// handler records too. If the library allocated on any of those paths, the lock would be met held.
#include "support.h"

enum {
	HANDLED,
	ALLOCATED,
	FORKING
};

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);
// NOLINTEND(bugprone-reserved-identifier)

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic uint64_t *counters;

__attribute__((noinline)) static void *resize(void *memory, size_t size)
{
	CHECK(!pthread_mutex_lock(&lock));
	SPANS("locked", 1);
	memory = memory ? __libc_realloc(memory, size) : __libc_malloc(size);
	pthread_mutex_unlock(&lock);
	return memory;
}

void *malloc(size_t size)
{
	return resize(NULL, size);
}

void *realloc(void *memory, size_t size)
{
	return resize(memory, size);
}

void *calloc(size_t count, size_t size)
{
	void *memory = resize(NULL, count * size);

	return memory ? memset(memory, 0, count * size) : NULL;
}

void free(void *memory)
{
	if (memory)
		resize(memory, 0);
}

static void on_timer(int number)
{
	SPANS("handler", number == SIGALRM);
	counters[HANDLED]++;
}

static void *allocate(void *unused)
{
	mask(SIG_UNBLOCK, SIGALRM);
	while (counters[HANDLED] < 1000) {
		SPAN_SCOPE("allocate");
		void *volatile memory = malloc(100);

		free(memory);
		counters[ALLOCATED]++;
	}
	mask(SIG_BLOCK, SIGALRM);
	return unused;
}

static void with_timer(char **arguments)
{
	(void)arguments;
	counters = map_counters();
	handle(SIGALRM, on_timer);
	mask(SIG_BLOCK, SIGALRM);
	set_timer(50);
	run_threads(2, allocate);
	set_timer(0);
}

static void *do_nothing(void *unused)
{
	return unused;
}

// The child's first probe, which starts its recording, may be one under the lock.
static void in_child(char **arguments)
{
	pid_t child = fork();

	(void)arguments;
	if (child) {
		reap(child);
		return;
	}
	void *volatile memory = malloc(100);

	free(memory);
	run_threads(2, do_nothing);
	SPANS("child", 1);
}

static void lock_for_fork(void)
{
	counters[FORKING] = true;
	CHECK(!pthread_mutex_lock(&lock));
}

static void unlock_after_fork(void)
{
	lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

// What is registered before the library starts is prepared for a fork after the library is.
static void before_library(int argc, char **argv, char **environment)
{
	pthread_key_t key;

	(void)environment;
	if (argc > 1 && !strcmp(argv[1], "new_name_during_fork"))
		pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
	for (int i = 0; argc > 2 && i < atoi(argv[2]); i++)
		CHECK(!pthread_key_create(&key, NULL));
}

__attribute__((section(".preinit_array"),
	       used)) static void (*const preinit)(int, char **, char **) = before_library;

static void *name_under_lock(void *unused)
{
	CHECK(!pthread_mutex_lock(&lock));
	counters[ALLOCATED] = true;
	while (!counters[FORKING])
		usleep(100);
	SPANS("new", 1);
	pthread_mutex_unlock(&lock);
	while (unused)
		pause();
	return NULL;
}

static void new_name_during_fork(char **arguments)
{
	counters = map_counters();
	start_thread(name_under_lock, arguments);
	while (!counters[ALLOCATED])
		usleep(100);

	pid_t child = fork();

	if (child)
		reap(child);
	else
		SPANS("child", 1);
}

static void *allocate_once(void *unused)
{
	void *volatile memory = malloc(100);

	free(memory);
	SPANS("allocated", 1);
	return unused;
}

// The argument is how many thread-specific keys were made before the library's.
static void first_probe_under_lock(char **arguments)
{
	(void)arguments;
	for (int i = 0; i < 100; i++)
		run_threads(2, allocate_once);
}

SCENARIOS(SCENARIO(with_timer), SCENARIO(in_child), SCENARIO(new_name_during_fork),
	  SCENARIO(first_probe_under_lock))
