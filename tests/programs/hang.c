// Hangs in the way that each line on its standard input asks for, on a new thread, and answers 0.
// Hand-written spans are named "request". Build it with `rectrace cc`.
//
//	sleep, spin, busy	in a request: asleep, in untraced code, or in callees
//	tiny	in a function that has been hot	task	in a task that computes
//	deadlock	two threads, each with the other's lock	wake	let them all go on
//	work N	call a tiny function N times	set OPTION VALUE	answers what rec_set() does
//	dive	a request ends while a small ring overruns
//	fork	a child, whose pid is the answer, reads the lines from now on
#include <librec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static atomic_bool woken;
static atomic_int hanging;
static pthread_rwlock_t bed = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

TRACED void tiny(int hangs)
{
	hanging += hangs;
	while (hangs && !woken)
		;
}

TRACED void work(long count)
{
	while (count--)
		tiny(0);
	__asm__ volatile("");
}

// NOLINTNEXTLINE(misc-no-recursion)
TRACED void dive(int depth)
{
	if (depth)
		dive(depth - 1);
	__asm__ volatile("");
}

static void take(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both);
	hanging++;
	pthread_mutex_lock(second);
}

static void *hang(void *how)
{
	rec_task_t task = { 0 };

	if (!strcmp(how, "task"))
		task = rec_task_begin("fiber");

	rec_span_t span = span_enter("request");

	if (!strcmp(how, "sleep")) {
		hanging++;
		pthread_rwlock_rdlock(&bed);
	} else if (!strcmp(how, "left")) {
		take(&left, &right);
	} else if (!strcmp(how, "right")) {
		take(&right, &left);
	} else if (!strcmp(how, "tiny")) {
		work(100);
		tiny(1);
	} else {
		for (hanging++; !woken;)
			if (!strcmp(how, "busy") && !usleep(100))
				work(10);
	}
	span_exit(span);
	if (!strcmp(how, "task"))
		rec_task_end(task);
	free(how);
	return NULL;
}

static pthread_t threads[64];
static int thread_count;

static void start(const char *how)
{
	if (pthread_create(&threads[thread_count++], NULL, hang, strdup(how)))
		abort();
}

static int obey(const char *word)
{
	int answer = 0;

	if (!strcmp(word, "work")) {
		work(strtol(strtok(NULL, "\n"), NULL, 10));
	} else if (!strcmp(word, "dive")) {
		SPAN_SCOPE("request");

		rec_flush();
		dive(20000);
	} else if (!strcmp(word, "set")) {
		const char *option = strtok(NULL, " \n");

		answer = rec_set(option, strtok(NULL, "\n"));
	} else if (!strcmp(word, "fork")) {
		if (fork())
			_exit(wait(NULL) < 0);
		work(1);
		answer = getpid();
	} else if (!strcmp(word, "wake")) {
		woken = true;
		pthread_rwlock_unlock(&bed);
		for (; thread_count; hanging--)
			pthread_join(threads[--thread_count], NULL);
	} else if (!strcmp(word, "deadlock")) {
		start("left");
		start("right");
	} else {
		start(word);
	}
	while (hanging < thread_count)
		usleep(100);
	return answer;
}

int main(void)
{
	char line[256];

	pthread_barrier_init(&both, NULL, 2);
	pthread_rwlock_wrlock(&bed);
	while (fgets(line, sizeof(line), stdin))
		dprintf(STDOUT_FILENO, "%d\n", obey(strtok(line, " \n")));
	return 0;
}
