// Preloaded, it kills the process in its second rotation: before the "link" or the "rename", or
// before the first "write" after them, as KILL_AT says.
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int links, renames;

static void reach(const char *step)
{
	const char *wanted = getenv("KILL_AT");

	if (wanted && !strcmp(wanted, step))
		kill(getpid(), SIGKILL);
}

int link(const char *from, const char *to)
{
	if (++links == 2)
		reach("link");
	return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rename(const char *from, const char *to)
{
	if (++renames == 2)
		reach("rename");
	return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

ssize_t write(int fd, const void *data, size_t size)
{
	if (renames == 2)
		reach("write");
	return syscall(SYS_write, fd, data, size);
}
