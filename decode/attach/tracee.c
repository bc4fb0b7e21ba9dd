#include "attach/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/process.h"
#include "render/message.h"

#define PATIENCE_SECONDS 10
#define LOOK_NS 10000000

// What a system call returns inside the kernel, so as to start again.
#define RESTART_FIRST 512
#define RESTART_UNLESS_HANDLED 514
#define RESTART_LAST 516

bool tracee_ask(const struct tracee *tracee, int request, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, (long)request, (long)tracee->tid, address, data) >= 0;
}

static bool has_ended(pid_t tid)
{
	return strchr("ZX", proc_state(tid));
}

bool tracee_seize(struct tracee *tracee, pid_t tid)
{
	*tracee = (struct tracee){ tid };
	if (tracee_ask(tracee, PTRACE_SEIZE, 0, 0))
		return tracee_ask(tracee, PTRACE_INTERRUPT, 0, 0);

	int error = errno;

	if (error != ESRCH && !has_ended(tid))
		fail("cannot stop thread %d: %s; another tracer may hold it, or a sandbox or a "
		     "security module forbids ptrace",
		     tid, g_strerror(error));
	return false;
}

// The stop is only looked at. If it were taken, a signal in it would be lost with rectrace.
static bool await_stop(const struct tracee *tracee, int *status)
{
	gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	do {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)tracee->tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return false;
		*status = info.si_status;
		if (info.si_pid && info.si_code == CLD_TRAPPED)
			return true;
		if (info.si_pid)
			waitpid(tracee->tid, NULL, __WALL);
		// The end of the main thread is not reported while there are others.
		if (info.si_pid ||
		    (sigtimedwait(&child, NULL, &(struct timespec){ 0, LOOK_NS }) < 0 &&
		     has_ended(tracee->tid)))
			return false;
	} while (g_get_monotonic_time() < deadline);
	fail("thread %d has not answered for %d seconds: it may be frozen, or be waiting for a "
	     "disk, a lock or a child of vfork(); try again later",
	     tracee->tid, PATIENCE_SECONDS);
}

// Some calls, such as epoll_wait(), fail after any stop. Made to start again as poll() does, they
// still fail if a handler runs. close() has done its work by then.
static void hide_interruption(struct tracee *tracee)
{
	struct user_regs_struct *registers = &tracee->registers;

	if ((int64_t)registers->orig_rax < 0 || registers->orig_rax == SYS_close ||
	    (int64_t)registers->rax != -EINTR)
		return;
	registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
	tracee_put_registers(tracee);
}

enum stop tracee_await(struct tracee *tracee)
{
	int status;

	if (!await_stop(tracee, &status) ||
	    !tracee_ask(tracee, PTRACE_GETREGS, 0, (uintptr_t)&tracee->registers))
		return STOP_GONE;
	hide_interruption(tracee);
	if (status >> 8 == PTRACE_EVENT_STOP)
		return (status & 0xff) == SIGTRAP ? STOP_ASKED : STOP_JOB;
	tracee->signal = status;
	return STOP_SIGNAL;
}

bool tracee_was_asleep(const struct tracee *tracee)
{
	int64_t error = (int64_t)-tracee->registers.rax;

	return (int64_t)tracee->registers.orig_rax >= 0 && error >= RESTART_FIRST &&
	       error <= RESTART_LAST;
}

bool tracee_put_registers(const struct tracee *tracee)
{
	return tracee_ask(tracee, PTRACE_SETREGS, 0, (uintptr_t)&tracee->registers);
}

void tracee_resume(struct tracee *tracee, int request)
{
	tracee_ask(tracee, request, 0, (uintptr_t)tracee->signal);
	tracee->signal = 0;
}
