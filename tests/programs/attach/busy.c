// Threads that allocate, fork, load a library, sleep, take signals and check all their results,
// until standard input ends. With an argument it bears with EINTR from epoll_wait(), as any stop
// may cause.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#define CHECK(condition)                                                   \
	do {                                                               \
		if (!(condition)) {                                        \
			dprintf(2, "line %d: %s\n", __LINE__, #condition); \
			_exit(1);                                          \
		}                                                          \
	} while (0)

static atomic_bool done;
static bool bears_eintr;
static volatile int one = 1; // so that no call is hoisted
static uint64_t right_sum;
static double right_series;
static unsigned char first_bytes[16];

TRACED static uint64_t mix(uint64_t x)
{
	return (x ^ x >> 7) * 0x9e3779b97f4a7c15;
}

TRACED static uint64_t branch(uint64_t x, int depth)
{
	if (!depth)
		return mix(x);

	uint64_t left = branch(x + 1, depth - 1);

	return mix(left ^ branch(x * 3, depth - 1));
}

// A function that is plainly read as data would not be traced.
static const void *volatile code = (const void *)branch;

// Its sums stay in vector registers throughout.
TRACED static double series(void)
{
	double a = one, b = 2;

	for (int i = 1; i < 20000; i++) {
		a += b / i;
		b += 1 / a;
	}
	return a + b;
}

static void mask_signal(int how, int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(how, &set, NULL);
}

TRACED static void on_timer(int number)
{
	(void)number;
	for (int i = 0; i < 4; i++)
		CHECK(branch((uint64_t)one, 6) == right_sum);
}

TRACED static void allocate(unsigned *seed)
{
	size_t size = 1 + (size_t)rand_r(seed) % 5000;
	char *volatile block = malloc(size);

	memset(block, (int)(size % 100), size);
	CHECK(block[size - 1] == (char)(size % 100));
	free(block);
}

TRACED static void jump_back(jmp_buf place)
{
	longjmp(place, 1);
}

TRACED static void jump(void)
{
	jmp_buf place;

	if (!setjmp(place))
		jump_back(place);
}

TRACED static void *compute(void *signal_stack)
{
	stack_t stack = { signal_stack, 0, 1 << 16 }, now;
	sigset_t mask;
	unsigned seed = 1;

	if (signal_stack)
		sigaltstack(&stack, NULL);
	mask_signal(SIG_UNBLOCK, SIGALRM);
	while (!done) {
		errno = 0x12345678;
		for (int i = 0; i < 50; i++)
			CHECK(branch((uint64_t)one, 6) == right_sum);
		CHECK(series() == right_series);
		CHECK(*(volatile int *)&errno == 0x12345678);
		for (int i = 0; i < 100; i++)
			allocate(&seed);
		jump();
		pthread_sigmask(SIG_BLOCK, NULL, &mask);
		CHECK(!sigismember(&mask, SIGALRM) && !sigismember(&mask, SIGTERM));
		CHECK(!sigaltstack(NULL, &now) && now.ss_sp == signal_stack);
		usleep(500);
	}
	return NULL;
}

TRACED static void *be_brief(void *unused)
{
	CHECK(branch((uint64_t)one, 6) == right_sum);
	return unused;
}

TRACED static void run_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		CHECK(!memcmp(first_bytes, code, sizeof(first_bytes)));
		_exit(branch((uint64_t)one, 6) == right_sum ? 7 : 1);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 7 << 8);
}

TRACED static void *multiply(void *unused)
{
	while (!done) {
		void *library = dlopen("libz.so.1", RTLD_NOW);
		const char *(*version)(void) = library ? dlsym(library, "zlibVersion") : NULL;
		pthread_t thread;

		CHECK(version && *version() == '1' && !dlclose(library));
		run_child();
		CHECK(!pthread_create(&thread, NULL, be_brief, NULL) &&
		      !pthread_join(thread, NULL));
		CHECK(!usleep(5000));
	}
	return unused;
}

TRACED static void *poll_nothing(void *unused)
{
	int set = epoll_create1(0);

	// The kernel passes even an ignored signal on, if the thread that it is for cannot take it.
	mask_signal(SIG_BLOCK, SIGCHLD);
	while (!done) {
		int count = epoll_wait(set, &(struct epoll_event){ 0 }, 1, 20);

		CHECK(!count || (bears_eintr && errno == EINTR));
	}
	return unused;
}

int main(int count, char **arguments)
{
	static char signal_stack[1 << 16];
	void *(*const jobs[])(void *) = { compute, compute, multiply, poll_nothing };
	struct sigaction action = { .sa_handler = on_timer, .sa_flags = SA_ONSTACK };
	pthread_t threads[4];

	(void)arguments;
	bears_eintr = count > 1;
	right_sum = branch((uint64_t)one, 6);
	right_series = series();
	memcpy(first_bytes, code, sizeof(first_bytes));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	mask_signal(SIG_BLOCK, SIGALRM);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&threads[i], NULL, jobs[i], i ? NULL : signal_stack));
	dprintf(1, "ready\n");

	for (char byte; (count = (int)read(0, &byte, 1));)
		CHECK(count == 1);
	done = true;
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
