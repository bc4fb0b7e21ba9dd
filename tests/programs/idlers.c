// One busy thread among many idle ones. Like flight.c, it answers each line of its standard input
// with the number of requests so far.
//
//	work N	serve N requests			slow MS	serve one that takes this long
//	idle N	start N threads, each DEPTH spans deep	rename	give them all another name
//	deepen	the first goes DEPTH spans deeper	leave	it ends
//	crash	it enters a span and kills the process
//	replace	it ends, and a new one takes over its ring
//	usurp	after it has left, a new one starts, and the process is killed at once
#include <sched.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "faults/support.h"

#define DEPTH 20
#define THREADS_MAX 4096

static pthread_t threads[THREADS_MAX];
static long thread_count, first_tid;
static uint64_t requests;
static sem_t asked, answered;
static char line[64];

static bool line_is(const char *word)
{
	return !strncmp(line, word, strlen(word));
}

static void serve(long sleep_ms)
{
	rec_span_t span = span_enter("request");

	span_attr(span, "number", ++requests);
	span_attr(span, "noise", requests * requests * 0x9e3779b97f4a7c15u);
	if (sleep_ms)
		usleep((useconds_t)sleep_ms * 1000);
	span_exit(span);
	// Small chunks, so that the store gives up few requests at a time.
	if (requests % 100 == 0)
		CHECK(!rec_flush());
}

static void *idle(void *is_first)
{
	if (is_first)
		first_tid = syscall(SYS_gettid);
	while (!line_is("leave")) {
		if (line_is("crash")) {
			span_enter("fatal");
			(void)raise(SIGKILL);
		}
		for (int i = 0; i < DEPTH; i++)
			span_enter("idle");
		sem_post(&answered);
		while (!is_first)
			pause();
		sem_wait(&asked);
	}
	return NULL;
}

static void start_idlers(long count)
{
	pthread_attr_t small;

	CHECK(count <= THREADS_MAX);
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 << 10));
	for (thread_count = 0; thread_count < count; thread_count++) {
		CHECK(!pthread_create(&threads[thread_count], &small, idle,
				      thread_count ? NULL : threads));
		sem_wait(&answered);
	}
}

static void replace_first(void)
{
	strcpy(line, "leave");
	sem_post(&asked);
	CHECK(!pthread_join(threads[0], NULL));
	while (!syscall(SYS_tgkill, getpid(), first_tid, 0))
		sched_yield();
	line[0] = '\0';
	start_idlers(1);
}

static void obey(long number)
{
	if (line_is("work")) {
		while (number--)
			serve(0);
	} else if (line_is("slow")) {
		serve(number);
	} else if (line_is("idle")) {
		start_idlers(number);
	} else if (line_is("replace")) {
		replace_first();
	} else if (line_is("usurp")) {
		start_idlers(1);
		(void)raise(SIGKILL);
	} else if (line_is("rename")) {
		for (long i = 0; i < thread_count; i++)
			CHECK(!pthread_setname_np(threads[i], "renamed"));
	} else {
		sem_post(&asked);
		CHECK(!(line_is("leave") ? pthread_join(threads[0], NULL) : sem_wait(&answered)));
	}
}

int main(void)
{
	SPAN_SCOPE("main");

	CHECK(!sem_init(&asked, 0, 0) && !sem_init(&answered, 0, 0));
	while (fgets(line, sizeof(line), stdin)) {
		obey(strtol(line + strcspn(line, " "), NULL, 10));
		CHECK(!rec_flush());
		dprintf(STDOUT_FILENO, "%llu\n", (unsigned long long)requests);
	}
	return 0;
}
