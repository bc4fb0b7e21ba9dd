// Has the kernel kill it at any system call but its own, and then uses every part of the library
// that a program which is not recorded may use.
#include <librec.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../functions/traced.h"

#define ALLOW(name) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static jmp_buf place;

KEPT static void work(void)
{
	SPAN_SCOPE("work");
	rec_task_t task = rec_task_begin("task");
	rec_link_t link = rec_link_create();

	rec_link(link);
	rec_log(REC_INFO, "{}", "text");
	span_exit(span_enter_named("named"));
	rec_unlink(link);
	rec_task_end(task);
	if (!_setjmp(place))
		_longjmp(place, 1);
}

static int outcome(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child ? status : -1;
}

int main(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(write),
		ALLOW(exit_group),
		ALLOW(clone),
		ALLOW(vfork),
		ALLOW(wait4),
		ALLOW(set_robust_list),
#if __GLIBC_PREREQ(2, 41) // its fork() blocks signals
		ALLOW(rt_sigprocmask),
#endif
		// Once it has been used, liburcu frees its memory at exit.
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_munmap, argc < 2, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
	};

	// With an argument, it has been recorded for a while.
	if (argc > 1 && (rec_start(&(struct rec_options){ sizeof(struct rec_options), argv[1] }) ||
			 (work(), rec_stop())))
		return 1;
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules });
	rec_thread_name("sandboxed");
	for (int i = 0; i < 5000; i++)
		work();
	if (rec_flush() || !rec_snapshot() || !rec_set("level", "warn") || rec_stop())
		return 2;

	pid_t child = fork();

	if (!child) {
		work();
		return 0;
	}
	if (outcome(child))
		return 3;
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	if (!(child = vfork()))
		_exit(0);
	return outcome(child) || write(1, "ok\n", 3) != 3;
}
