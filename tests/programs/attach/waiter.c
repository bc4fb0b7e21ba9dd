// Waits for commands deep in its stack, a letter each, and answers each with a line. Its arguments
// name things to do first.
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef PROBES
#include <librec.h>
#endif

// Where a patch may lie depends on the alignment.
#define TRACED __attribute__((noinline, aligned(256)))
#define SET_MDWE 65
#define KEEP(value) __asm__ __volatile__("" : : "g"(value) : "memory")

int leaf(int x), work(int x), await_command(void), serve(void), outer(void), doze(void);
void *sleeper(void *unused);
void spin(void);

static volatile sig_atomic_t poked;
static sem_t holding;

TRACED int leaf(int x)
{
	KEEP(x);
	return x * 7 + 1;
}

TRACED int work(int x)
{
#ifdef PROBES
	rec_span_t span = span_enter("by hand");

	span_exit(span);
#endif
	x = leaf(leaf(x));
	KEEP(x);
	return x;
}

TRACED int doze(void)
{
	int result = pause();

	KEEP(result);
	return result;
}

TRACED void *sleeper(void *unused)
{
	KEEP(doze());
	return unused;
}

TRACED int await_command(void)
{
	char letter = 'q';

	errno = EDOM;
	if (read(0, &letter, 1) < 0 || errno != EDOM)
		_exit(1);
	return letter;
}

static void run_child(void)
{
	pid_t child = fork();

	if (!child) {
		dprintf(1, "%d\n", getpid());
		while (await_command() == 'w')
			dprintf(1, "%d\n", work(1));
		exit(0);
	}
	waitpid(child, NULL, 0);
}

TRACED int serve(void)
{
	int letter = await_command();

	if (letter == 'w')
		work(1);
	else if (letter == 'f')
		run_child();
	else if (letter == 'k')
		raise(SIGKILL);
	else if (letter == 'x')
		execlp("cat", "cat", NULL);
	else if (letter == 'p')
		pthread_exit(NULL);
	dprintf(1, "done\n");
	return letter != 'q';
}

TRACED int outer(void)
{
	while (serve())
		continue;
	return 3;
}

static void on_poke(int number)
{
	poked = number;
}

// It never sleeps, and has something in errno and in the upper half of a vector register.
TRACED void spin(void)
{
	unsigned lanes = 0xff;

	errno = 0x12345678;
	if (__builtin_cpu_supports("avx"))
		__asm__ __volatile__("vcmptrueps %%ymm7, %%ymm7, %%ymm7\n"
				     "1: cmpl $0, %1; je 1b\n"
				     "vmovmskps %%ymm7, %0"
				     : "=r"(lanes)
				     : "m"(poked)
				     : "xmm7", "cc", "memory");
	while (!poked)
		continue;
	_exit(*(volatile int *)&errno == 0x12345678 && lanes == 0xff ? 3 : 1);
}

static int await_release(struct dl_phdr_info *info, size_t size, void *unused)
{
	sigset_t release;

	(void)info, (void)size, (void)unused;
	sigemptyset(&release);
	sigaddset(&release, SIGUSR2);
	sem_post(&holding);
	return sigwaitinfo(&release, NULL);
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(await_release, NULL);
	return unused;
}

// No dlopen() can finish until SIGUSR2 comes.
static void hold_loader(void)
{
	sigset_t release;
	pthread_t thread;

	sigemptyset(&release);
	sigaddset(&release, SIGUSR2);
	sigprocmask(SIG_BLOCK, &release, NULL);
	sem_init(&holding, 0, 0);
	pthread_create(&thread, NULL, list_modules, NULL);
	sem_wait(&holding);
}

static void wait_in_handler(int number)
{
	dprintf(1, "ready\n");
	_exit(await_command() == 'q' && number ? 3 : 1);
}

static void prepare(const char *what)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	pthread_t thread;

	if (!strcmp(what, "thread")) {
		pthread_create(&thread, NULL, sleeper, NULL);
		pthread_setname_np(thread, "sleeper");
	} else if (!strcmp(what, "undumpable")) {
		prctl(PR_SET_DUMPABLE, 0);
	} else if (!strcmp(what, "mdwe") && prctl(SET_MDWE, 1L, 0L, 0L, 0L)) {
		exit(77);
	} else if (!strcmp(what, "filter")) {
		prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
	} else if (!strcmp(what, "strict")) {
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
			exit(77);
		KEEP(write(1, "ready\n", 6));
		await_command();
	} else if (!strcmp(what, "handler")) {
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = wait_in_handler }, NULL);
		raise(SIGUSR1);
	} else if (!strcmp(what, "hold")) {
		hold_loader();
	} else if (!strcmp(what, "spin")) {
		signal(SIGUSR1, on_poke);
		dprintf(1, "ready\n");
		spin();
	}
}

TRACED int main(int count, char **arguments)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 1; i < count; i++)
		prepare(arguments[i]);
	dprintf(1, "ready\n");

	int status = outer();

	KEEP(status);
	return status;
}
