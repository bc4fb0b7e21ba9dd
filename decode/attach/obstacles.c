#include "attach/obstacles.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/each.h"
#include "common/ringfile/layout.h"
#include "render/message.h"

#define YAMA "/proc/sys/kernel/yama/ptrace_scope"
#define YAMA_NEVER 3
#define INSTEAD "start it with `rectrace record`"

void refuse(pid_t pid, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *reason = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	fail("cannot attach to process %d: %s", pid, reason);
}

// Its real, effective and saved ids. Return: the first that is not @own, or that.
static unsigned other_id(pid_t pid, const char *key, unsigned own)
{
	g_autofree char *ids = proc_status(pid, key);
	char *at = ids;

	for (int i = 0; i < 3; i++) {
		unsigned id = (unsigned)strtoul(at, &at, 10);

		if (id != own)
			return id;
	}
	return own;
}

static void check_identity(pid_t pid)
{
	pid_t group = (pid_t)proc_status_number(pid, "Tgid");
	uid_t user = other_id(pid, "Uid", geteuid());

	if (!group)
		fail("there is no process %d; `pidof` finds one by the program's name", pid);
	if (group != pid)
		fail("%d is a thread of process %d; attach to that, which records all its threads",
		     pid, group);
	if (pid == getpid())
		refuse(pid, "that is rectrace itself");
	if (user != geteuid() && proc_status_number(pid, "Uid") == geteuid())
		refuse(pid, "it is set-user-id; run a plain copy of it, with the rights it needs");
	if (user != geteuid())
		refuse(pid,
		       "it belongs to another user; run rectrace as that one, with `sudo -u '#%u'`",
		       user);
	if (proc_state(pid) == 'Z')
		refuse(pid, "it has ended, or its main thread has; " INSTEAD);
}

static void check_seccomp(pid_t pid, pid_t tid, bool ignores_filters)
{
	uint64_t mode = proc_status_number(tid, "Seccomp");

	if (mode == SECCOMP_MODE_STRICT)
		refuse(pid,
		       "it is in seccomp's strict mode, where loading a library would kill it; "
		       "run it without that");
	// With no more than rectrace has, they are those of a container that both are in.
	if (mode == SECCOMP_MODE_FILTER && !ignores_filters &&
	    proc_status_number(tid, "Seccomp_filters") >
		    proc_status_number(getpid(), "Seccomp_filters"))
		refuse(pid, "it has a seccomp filter, which may kill it for the recorder's "
			    "system calls; run it without that, or give --ignore-seccomp if the "
			    "filter allows threads, files, Unix sockets, mprotect and membarrier");
}

static void check_thread(pid_t pid, pid_t tid, bool ignores_seccomp)
{
	g_autofree char *features = proc_status(tid, "x86_Thread_features");
	pid_t tracer = (pid_t)proc_status_number(tid, "TracerPid");

	if (tracer)
		refuse(pid,
		       "process %d traces it already, as a debugger or strace does; detach that "
		       "first",
		       tracer);
	if (proc_state(tid) == 'T')
		refuse(pid, "it is stopped by job control; continue it first, with `kill -CONT %d`",
		       pid);
	if (strstr(features, "shstk"))
		refuse(pid, "it has a shadow stack; start it with "
			    "GLIBC_TUNABLES=glibc.cpu.x86_shstk=off");
	check_seccomp(pid, tid, ignores_seccomp);
}

_Noreturn static void explain_denial(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid), *yama = NULL;
	struct stat status;

	g_file_get_contents(YAMA, &yama, NULL, NULL);

	long scope = yama ? strtol(yama, NULL, 10) : 0;

	// The files of a process that is not dumpable belong to root.
	if (!stat(path, &status) && status.st_uid != geteuid())
		refuse(pid,
		       "it is not dumpable, as after a change of user or PR_SET_DUMPABLE; start it "
		       "as this user from the beginning, or " INSTEAD);
	if (scope >= YAMA_NEVER)
		refuse(pid,
		       "Yama's ptrace_scope is %ld, which forbids all attaching until the next "
		       "boot; " INSTEAD,
		       scope);
	if (scope)
		refuse(pid,
		       "Yama's ptrace_scope is %ld, which forbids it; allow it with `sudo sysctl "
		       "kernel.yama.ptrace_scope=0`, or " INSTEAD,
		       scope);
	if (other_id(pid, "Gid", getegid()) != getegid())
		refuse(pid, "it runs in another group; run rectrace in that one, with `sudo -g`");
	refuse(pid,
	       "it is not dumpable, has capabilities that rectrace lacks, or a security module "
	       "protects it; " INSTEAD);
}

static bool is_same_file(const char *own, const char *other)
{
	struct stat a, b;

	return !stat(own, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void check_namespace(pid_t pid, const char *kind, const char *name)
{
	g_autofree char *own = g_strconcat("/proc/self/ns/", kind, NULL);
	g_autofree char *other = g_strdup_printf("/proc/%d/ns/%s", pid, kind);

	if (!access(own, F_OK) && !is_same_file(own, other))
		refuse(pid,
		       "it is in another %s namespace, from which rectrace cannot be reached; run "
		       "rectrace in there, as with `nsenter --target %d --%s`",
		       name, pid, kind);
}

// A forked child may still have a page of its parent's ring file.
static void check_not_recording(const struct process *process)
{
	g_autoptr(GArray) areas = process_areas(process);
	g_autofree char *own =
		g_strdup_printf("*/" RING_FILE_PREFIX "*-%d-*" RING_FILE_SUFFIX, process->pid);

	if (!areas->len)
		refuse(process->pid, "it is a thread of the kernel, or has ended");
	EACH_ELEMENT (const struct area, area, areas)
		if (g_pattern_match_simple(own, area->path))
			refuse(process->pid,
			       "it is recording already; `rectrace ctl %d` controls that",
			       process->pid);
}

void obstacles_open(struct process *process, pid_t pid, bool ignores_seccomp)
{
	g_autofree char *memory = g_strdup_printf("/proc/%d/mem", pid);

	*process = (struct process){ pid, (int)syscall(SYS_pidfd_open, pid, 0) };

	int error = errno;

	check_identity(pid);
	if (process->handle < 0)
		refuse(pid, "%s; attaching needs Linux 5.9 or later", g_strerror(error));

	g_autoptr(GArray) threads = process_threads(process);

	EACH_ELEMENT (pid_t, tid, threads)
		check_thread(pid, *tid, ignores_seccomp);
	process->memory = open(memory, O_RDWR | O_CLOEXEC);
	if (process->memory < 0 && errno == ESRCH)
		refuse(pid, "it is a thread of the kernel, or has ended");
	if (process->memory < 0)
		explain_denial(pid);
	check_namespace(pid, "pid", "pid");
	check_namespace(pid, "net", "network");
	check_namespace(pid, "user", "user");
	check_not_recording(process);
}

void obstacles_check_path(const struct process *process, const char *path, const char *remedy)
{
	g_autofree char *there = g_strdup_printf("/proc/%d/root%s", process->pid, path);

	if (!is_same_file(path, there))
		refuse(process->pid,
		       "it has another mount namespace or root, where %s is not the same; %s, or "
		       "run rectrace in there, as with `nsenter --target %d --mount`",
		       path, remedy, process->pid);
}
