// Preloaded, this kills the process in the write() that takes its traces past CUT_AFTER bytes.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_trace(int fd)
{
	char link[64], path[4096] = "";

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, ".rtrace");
}

ssize_t write(int fd, const void *data, size_t size)
{
	static size_t written;
	const char *limit = getenv("CUT_AFTER");

	if (limit && is_trace(fd)) {
		size_t left = (size_t)atol(limit) - written;

		if (size >= left) {
			syscall(SYS_write, fd, data, left);
			raise(SIGKILL);
		}
		written += size;
	}
	return syscall(SYS_write, fd, data, size);
}
