// soak SECONDS: threads come and go under a timer whose handler records, and now and then one
// forks. It rests most of the time. The counters get what was recorded, and each line of output is
// a sample: resident KiB, mapped KiB, descriptors in all threads' tables, ring files.
#include <glob.h>

#include "support.h"

#define REST_US 20000
#define TIMER_US 2000
#define THREADS 4
#define ROUNDS_PER_FORK 16
#define SAMPLES 40

enum {
	WORKERS,
	WORK,
	HANDLED,
	CHILDREN,
	CHILD_WORK
};

static _Atomic uint64_t *counters;
static unsigned round_number;

static void on_timer(int number)
{
	SPANS("handler", number == SIGALRM);
	counters[HANDLED]++;
}

// The children end in each way by turns.
static void run_child(void)
{
	uint64_t number = counters[CHILDREN]++;

	SPANS("child", 300);
	counters[CHILD_WORK] += 300;
	if (number % 3 == 1)
		_exit(0);
	if (number % 3 == 2)
		raise(SIGKILL);
	exit(0);
}

static void *work(void *index)
{
	unsigned seed = round_number * THREADS + (unsigned)(uintptr_t)index;
	long count = 1L << rand_r(&seed) % 14;

	mask(SIG_UNBLOCK, SIGALRM);
	SPAN_SCOPE("worker");

	SPANS("work", count);
	counters[WORKERS]++;
	counters[WORK] += (uint64_t)count;
	if (index || round_number % ROUNDS_PER_FORK)
		return NULL;
	pid_t child = fork();
	int status;

	if (!child)
		run_child();
	CHECK(waitpid(child, &status, 0) == child && (!status || WTERMSIG(status) == SIGKILL));
	return NULL;
}

static size_t count_matches(const char *folder, const char *pattern)
{
	char path[4096];
	glob_t found = { 0 };

	snprintf(path, sizeof(path), "%s/%s", folder, pattern);
	glob(path, GLOB_NOSORT, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

// There are two descriptor tables: the program's, and that of the recorder's thread.
static void sample(void)
{
	char recorder[64];
	glob_t tasks;
	size_t descriptors = count_matches("/proc/self", "fd/*");

	CHECK(!glob("/proc/self/task/*", 0, NULL, &tasks));
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		snprintf(recorder, sizeof(recorder), "%s/status", tasks.gl_pathv[i]);
		if (proc_field(recorder, "Name:\tlibrec", 10) >= 0)
			descriptors += count_matches(tasks.gl_pathv[i], "fd/*");
	}
	globfree(&tasks);
	dprintf(1, "%lld %lld %zu %zu\n", proc_field("/proc/self/status", "VmRSS:", 10),
		proc_field("/proc/self/status", "VmSize:", 10), descriptors,
		count_matches(getenv("REC_RING_DIR"), "*"));
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	uint64_t start = now_ns(), length = (uint64_t)(atof(argv[1]) * 1e9);

	counters = map_counters();
	handle(SIGALRM, on_timer);
	set_timer(TIMER_US);
	for (uint64_t taken = 0; taken < SAMPLES; round_number++) {
		struct timespec rest = { .tv_nsec = REST_US * 1000 };

		mask(SIG_BLOCK, SIGALRM);
		run_threads(THREADS, work);
		CHECK(!rec_flush()); // or memory would follow how far behind the flusher is
		mask(SIG_UNBLOCK, SIGALRM);
		while (nanosleep(&rest, &rest))
			;
		mask(SIG_BLOCK, SIGALRM);
		if (now_ns() - start >= (taken + 1) * length / SAMPLES) {
			sample();
			taken++;
		}
	}
}
