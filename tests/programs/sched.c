// Threads that compute, sleep and compete for cores. The first argument chooses a scene. With
// -DBY_HAND the functions have hand-written spans. Each worker prints the kernel's own totals.
#include <errno.h>
#include <fcntl.h>
#include <librec.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef BY_HAND
#define SPAN(name) SPAN_SCOPE(name)
#else
#define SPAN(name) __asm__ __volatile__("" ::: "memory")
#endif
#define TRACED __attribute__((noinline))
#define UNTRACED static inline __attribute__((always_inline, no_instrument_function))
#define PAGES 2000

static sem_t ready;

UNTRACED long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

UNTRACED long waited_ns(void)
{
	char text[80] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) <= 0)
		exit(3);
	close(fd);
	return strtol(strchr(text, ' '), NULL, 10);
}

TRACED void nap(long us)
{
	SPAN("nap");
	usleep(us);
	__asm__ __volatile__("");
}

TRACED void work(long us)
{
	SPAN("work");
	for (long end = cpu_ns() + us * 1000; cpu_ns() < end;)
		;
}

TRACED void tiny(void)
{
	SPAN("tiny");
	for (volatile int i = 0; i < 100; i++)
		;
}

TRACED void shift(long nap_us)
{
	SPAN("shift");
	for (long end = cpu_ns() + 50000000; cpu_ns() < end;) {
		for (int i = 0; i < 500; i++)
			tiny();
		work(500);
		if (nap_us)
			nap(nap_us);
	}
}

static void *worker(void *nap_us)
{
	nap(3000);

	long cpu = cpu_ns(), waited = waited_ns();

	shift((long)nap_us);
	waited = waited_ns() - waited;
	printf("%ld %ld\n", cpu_ns() - cpu, waited);
	return NULL;
}

static void crowd(long nap_us)
{
	pthread_t threads[8];
	cpu_set_t cores;

	sched_getaffinity(0, sizeof(cores), &cores);
	for (int core = CPU_SETSIZE; CPU_COUNT(&cores) > 2;)
		CPU_CLR(--core, &cores);
	sched_setaffinity(0, sizeof(cores), &cores);
	for (int i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, worker, (void *)nap_us);
	for (int i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
}

TRACED void touch(char *pages)
{
	SPAN("touch");
	for (long i = 0; i < PAGES; i++)
		((volatile char *)pages)[i * getpagesize()] = 1;
}

static void faults(void)
{
	size_t size = (size_t)PAGES * getpagesize();
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	nap(1000);
	touch(pages);
	work(1000);
}

TRACED void *idle(void *unused)
{
	SPAN("idle");
	sem_post(&ready);
	pause();
	return unused;
}

static void *sleeper(void *unused)
{
	nap(30000);
	return unused;
}

static void *second_half(void *task)
{
	nap(20000);
	rec_task_resume(*(rec_task_t *)task);
	work(10000);
	rec_task_end(*(rec_task_t *)task);
	return NULL;
}

static void moving_task(void)
{
	rec_task_t task = rec_task_begin("job");
	pthread_t thread;

	usleep(30000);
	rec_task_suspend(task);
	work(20000);
	pthread_create(&thread, NULL, second_half, &task);
	pthread_join(thread, NULL);
}

static void *short_naps(void *unused)
{
	for (;;)
		nap(60);
	return unused;
}

// Return: how often open() did not give the lowest number.
static int lowest_numbers(void)
{
	int lowest = open("/dev/null", O_RDONLY), others = 0;
	pthread_t thread;

	close(lowest);
	pthread_create(&thread, NULL, short_naps, NULL);
	for (int i = 0; i < 50000; i++) {
		int fd = open("/dev/null", O_RDONLY);

		others += fd != lowest;
		close(fd);
	}
	return others;
}

// Runs @command in a sandbox that kills whoever asks for perf events.
static int without_perf(char **command)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }))
		return 1;
	return execv(command[0], command);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	pthread_t thread;

	sem_init(&ready, 0, 0);
	if (!strcmp(scene, "without_perf"))
		return without_perf(argv + 2);
	if (!strcmp(scene, "descriptors"))
		return lowest_numbers();
	if (!strcmp(scene, "crowd"))
		crowd(atol(argv[2]));
	if (!strcmp(scene, "faults"))
		faults();
	if (!strcmp(scene, "task"))
		moving_task();
	if (!strcmp(scene, "turns")) {
		for (int i = 0; i < 40; i++) {
			nap(atol(argv[2]));
			work(atol(argv[2]));
		}
	}
	if (!strcmp(scene, "idle") || !strcmp(scene, "killed")) {
		for (int i = 0; i < 3; i++) {
			pthread_create(&thread, NULL, idle, NULL);
			sem_wait(&ready);
		}
		nap(30000);
		work(20000);
		if (*scene == 'k' && !rec_flush())
			raise(SIGKILL);
	}
	if (!strcmp(scene, "threads")) {
		for (int i = 0; i < 4; i++) {
			pthread_create(&thread, NULL, sleeper, NULL);
			pthread_join(thread, NULL);
		}
	}
	for (int i = 0; !strcmp(scene, "outliers") && i < 30; i++)
		nap(i % 10 ? 0 : 50000);
	if (!strcmp(scene, "fork")) {
		nap(30000);
		if (fork())
			return wait(NULL) < 0;
		work(10000);
		nap(30000);
	}
	return 0;
}
