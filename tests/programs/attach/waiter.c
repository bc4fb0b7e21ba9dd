// Waits for commands deep in its stack, a letter each, and answers each with a line. Its argument
// names something to do first.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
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

#define TRACED __attribute__((noinline))
#define SET_MDWE 65
#define KEEP(value) __asm__ __volatile__("" : : "g"(value) : "memory")

int leaf(int x), work(int x), await_command(void), serve(void), outer(void), doze(void);
void *sleeper(void *unused);
void spin(void);

static volatile sig_atomic_t poked;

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

// It never sleeps, and has something in errno and in a vector register.
TRACED void spin(void)
{
	double a = 0, b = 0;

	errno = 0x12345678;
	for (; !poked; a += 1)
		b += 2;
	KEEP(0);
	_exit(errno == 0x12345678 && b == 2 * a ? 3 : 1);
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
		signal(SIGUSR1, wait_in_handler);
		raise(SIGUSR1);
	} else if (!strcmp(what, "spin")) {
		signal(SIGUSR1, on_poke);
		dprintf(1, "ready\n");
		spin();
	}
}

int main(int count, char **arguments)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prepare(count > 1 ? arguments[1] : "");
	dprintf(1, "ready\n");

	int status = outer();

	KEEP(status);
	return status;
}
