#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

int file_read(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (!got)
			return -ENODATA;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_write(int fd, struct text bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t put = write(fd, bytes.data + done, bytes.size - done);

		if (put > 0)
			done += (size_t)put;
		else if (!put)
			return -EIO;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_read_rest(int fd, struct buffer *out)
{
	for (;;) {
		uint8_t *to = buffer_reserve(out, 2048);

		if (!to)
			return -ENOMEM;
		ssize_t got = read(fd, to, out->capacity - out->size);

		if (got > 0)
			out->size += (size_t)got;
		else if (!got)
			return 0;
		else if (errno != EINTR)
			return -errno;
	}
}

int file_slurp(const char *path, struct buffer *out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : file_read_rest(fd, out);
}

static struct flock lock_range(enum file_lock lock)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = lock, .l_len = 1 };
}

bool file_lock(int fd, enum file_lock lock, int patience_ms)
{
	struct flock range = lock_range(lock);

	while (fcntl(fd, F_OFD_SETLK, &range) && (errno == EAGAIN || errno == EACCES)) {
		if (patience_ms-- <= 0)
			return false;
		sleep_us(1000);
	}
	return true;
}

bool file_is_locked(int fd, enum file_lock lock)
{
	struct flock range = lock_range(lock);

	return !fcntl(fd, F_OFD_GETLK, &range) && range.l_type != F_UNLCK;
}

void sleep_us(long microseconds)
{
	struct timespec time = { microseconds / 1000000, microseconds % 1000000 * 1000 };

	nanosleep(&time, NULL);
}
