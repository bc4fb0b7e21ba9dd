#include "flush/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/file.h"
#include "common/base/folder.h"
#include "thread/guard.h"

// For kernels before 5.9. Without /proc the copies stay open, which would keep pipes from closing.
static bool unshare_and_close(void)
{
	if (access("/proc/thread-self/fd", R_OK) || unshare(CLONE_FILES))
		return false;
	struct folder list = { .fd = open("/proc/thread-self/fd",
					  O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	const char *name;

	while ((name = folder_next(&list))) {
		int fd = (int)strtol(name, NULL, 10);

		if (name[0] != '.' && fd != list.fd)
			close(fd);
	}
	close(list.fd);
	return true;
}

static int high_number(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)min_u64(limit.rlim_cur, 4096) / 8 * 7;
}

void sink_init(struct sink *sink)
{
	sink->fd = -1;
	sink->private_table = !close_range(0, ~0u, CLOSE_RANGE_UNSHARE) || unshare_and_close();
	// Whatever writes to this thread's standard error must not reach the trace. And
	// ThreadSanitizer, which knows of one table only, must not take our files for the
	// program's.
	int taken = __tsan_init ? high_number() : STDERR_FILENO + 1;

	for (int i = 0; sink->private_table && i < taken; i++)
		syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
}

// In the program's table, a high number is the least likely to be closed and then used again.
int sink_move_aside(const struct sink *sink, int fd)
{
	int high = sink->private_table ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, high_number());

	if (high < 0)
		return fd;
	close(fd);
	return high;
}

static void adopt(struct sink *sink, int fd, uint64_t size)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	sink->fd = sink_move_aside(sink, fd);
	sink->is_file = S_ISREG(status.st_mode);
	sink->device = status.st_dev;
	sink->inode = status.st_ino;
	sink->size = size;
}

int sink_open(struct sink *sink, const struct output_path *target, const struct settings *settings,
	      struct text start, char message[PROBLEM_MAX])
{
	int fd = output_path_create(target, settings, start, sink->path, message);

	if (target->parent && (fd == -EACCES || fd == -EPERM)) {
		struct output_path refuge = *target;
		char ignored[PROBLEM_MAX];

		output_path_refuge(target->run, refuge.path);

		int other = output_path_create(&refuge, settings, start, sink->path, ignored);

		fd = other < 0 ? fd : other;
		if (other >= 0)
			message[0] = '\0';
	}
	if (fd < 0)
		return fd;
	adopt(sink, fd, start.size);
	return 0;
}

int sink_create(struct sink *sink, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	text_copy(sink->path, sizeof(sink->path), text_of(path));
	adopt(sink, fd, 0);
	return 0;
}

static bool is_trace(const struct sink *sink, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == sink->device && status.st_ino == sink->inode;
}

static int reopen(struct sink *sink)
{
	int fd = open(sink->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);

	sink->fd = -1;
	if (fd < 0)
		return -errno;
	if (!is_trace(sink, fd)) {
		close(fd);
		return -ESTALE;
	}
	fcntl(fd, F_SETFL, O_APPEND);
	file_lock(fd, LOCK_RECORDING, 0);
	sink->fd = sink_move_aside(sink, fd);
	return 0;
}

int sink_write(struct sink *sink, struct text blocks)
{
	int err = sink->private_table || is_trace(sink, sink->fd) ? 0 : reopen(sink);

	if (err)
		return err;
	err = file_write(sink->fd, blocks);
	if (!err)
		sink->size += blocks.size;
	else if (sink->is_file && !ftruncate(sink->fd, (off_t)sink->size))
		lseek(sink->fd, (off_t)sink->size, SEEK_SET);
	return err;
}

bool sink_owns(const struct sink *sink, int fd, const char *path)
{
	struct stat opened, named;

	return sink->private_table ||
	       (!fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
		opened.st_ino == named.st_ino);
}

void sink_replace(struct sink *sink, const struct sink *next)
{
	sink_close(sink);
	sink->fd = next->fd;
	sink->device = next->device;
	sink->inode = next->inode;
	sink->size = next->size;
}

void sink_close(struct sink *sink)
{
	if (sink->fd >= 0 && is_trace(sink, sink->fd))
		close(sink->fd);
	sink->fd = -1;
}
