// Hot and tiny functions, and whether their code has been patched.
#include <errno.h>
#include <librec.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

#define CALLS 5000
#define ROUNDS 40
#define CODE_SIZE 32

static unsigned char original[CODE_SIZE];
static bool began_on;
static atomic_bool stopping;

LEAF(rare)
LEAF(after)

KEPT static void tiny(int calls_rare)
{
	if (calls_rare)
		rare();
	WORK();
}

KEPT static void jumps_to_tiny(void)
{
	tiny(1);
}

// Makes ROUNDS calls of each function but tiny(), with the flusher catching up in between.
KEPT static void *work(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < CALLS; i++)
			tiny(0);
		jumps_to_tiny();
		after();
		rec_flush();
	}
	return unused;
}

UNTRACED static bool is_on(void)
{
	return !memcmp(original, (const void *)tiny, CODE_SIZE) == began_on;
}

UNTRACED static void report_code(void)
{
	puts(is_on() ? "on" : "off");
	fflush(stdout);
}

UNTRACED static void one_thread(void)
{
	work(NULL);
	report_code();
}

UNTRACED static void four_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	report_code();
}

UNTRACED static void then_fork(void)
{
	one_thread();
	if (!fork())
		one_thread();
	wait(NULL);
}

// Says how many of the two hooks on the way through tiny() are still called.
UNTRACED static void jump_then_call(void)
{
	int left = 2;

	for (int round = 0; round < 2; round++) {
		jumps_to_tiny();
		for (int i = 0; i < 4 * CALLS; i++)
			tiny(0);
	}
	for (int i = 0; i < CODE_SIZE; i++)
		left -= original[i] != ((const volatile unsigned char *)tiny)[i];
	printf("%d left\n", left);
}

// Returns only after recording has begun, which it did not see the start of.
KEPT static void start(void)
{
	rec_start(NULL);
	WORK();
}

UNTRACED static void start_late(void)
{
	one_thread();
	start();
	report_code();
	work(NULL);
}

KEPT static void *spin(void *unused)
{
	while (!stopping)
		jumps_to_tiny();
	return unused;
}

UNTRACED static void start_and_stop(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	for (int i = 0; i < 10; i++) {
		rec_stop();
		report_code();
		rec_start(&(struct rec_options){ .size = sizeof(struct rec_options),
						 .full = "wait" });
		report_code();
	}
	work(NULL);
	stopping = 1;
	pthread_join(thread, NULL);
}

// As a hardened service would: no memory may be both writable and executable.
UNTRACED static void hardened(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(rules[0]), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		exit(3);
	one_thread();
}

UNTRACED int main(int argc, char **argv)
{
	memcpy(original, (const void *)tiny, CODE_SIZE);
	began_on = rec_recording();
	SCENE(one_thread)
	SCENE(four_threads)
	SCENE(then_fork)
	SCENE(jump_then_call)
	SCENE(start_late)
	SCENE(start_and_stop)
	SCENE(hardened)
	return 2;
}
