#include "launch/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/bytes.h"
#include "render/message.h"

// As shells have them.
#define EXIT_NOT_RUNNABLE 126
#define EXIT_SIGNAL_BASE 128

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

void *shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail("cannot allocate memory: %s", g_strerror(errno));
	return memory;
}

void shared_free(void *memory, size_t size)
{
	munmap(memory, size);
}

_Noreturn static void cannot_run(const char *program, int error)
{
	if (error == ENOENT && !strchr(program, '/') && !access(program, F_OK))
		say_always("error: cannot run '%s': it is not in PATH; did you mean ./%s?", program,
			   program);
	else if (error == ENOENT && !strchr(program, '/'))
		say_always("error: cannot run '%s': command not found", program);
	else
		say_always("error: cannot run '%s': %s", program, g_strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

static void check_program(const char *program)
{
	g_autofree char *found = g_find_program_in_path(program);

	if (!found)
		cannot_run(program,
			   strchr(program, '/') && !access(program, F_OK) ? EACCES : ENOENT);
}

// A signal from the terminal has reached the whole process group already, and one from the child is
// not sent back. A hang-up, though, goes to the session's leader alone.
static bool needs_forwarding(const siginfo_t *info, pid_t child)
{
	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGALRM ||
		       (info->si_signo == SIGHUP && getsid(0) == getpid());
	return info->si_pid != child;
}

static int wait_forwarding(pid_t child, const sigset_t *signals)
{
	for (;;) {
		siginfo_t info;
		int status;
		pid_t ended = waitpid(child, &status, WNOHANG);

		if (ended == child)
			return status;
		if (ended < 0)
			fail("cannot wait for the program: %s", g_strerror(errno));
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    needs_forwarding(&info, child))
			kill(child, info.si_signo);
	}
}

struct child child_run(char **argv, void (*prepare)(void *context), void *context)
{
	bool *started = shared_alloc(sizeof(*started));
	sigset_t signals, inherited_mask;
	struct child child;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaddset(&signals, forwarded[i]);
	sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
	// While SIGCHLD is ignored, no child leaves a status.
	sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);

	child.pid = fork();
	if (child.pid < 0)
		fail("cannot start a process: %s", g_strerror(errno));
	if (!child.pid) {
		check_program(argv[0]);
		prepare(context);
		(void)signal(SIGCHLD, inherited_action);
		sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
		*started = true;
		execvp(argv[0], argv);
		*started = false;
		cannot_run(argv[0], errno);
	}
	(void)signal(SIGPIPE, SIG_IGN);
	child.status = wait_forwarding(child.pid, &signals);
	child.started = *started;
	shared_free(started, sizeof(*started));
	return child;
}

int child_imitate(const struct child *child)
{
	if (!WIFSIGNALED(child->status))
		return WEXITSTATUS(child->status);
	int number = WTERMSIG(child->status);
	sigset_t signals;

	// A core of this process would replace the program's.
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	prctl(PR_SET_DUMPABLE, 0);
	(void)signal(number, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	(void)raise(number);
	return EXIT_SIGNAL_BASE + number;
}
