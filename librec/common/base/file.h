// Descriptors: whole reads and writes, and the locks that tell a live writer from a dead one.
#pragma once

#include <unistd.h>

#include "common/base/bytes.h"

static inline void fd_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_CLOSE __attribute__((cleanup(fd_cleanup)))
#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit)))

// Return: 0 or a negative errno; -ENODATA if the file ends first.
int file_read(int fd, void *data, size_t size, uint64_t offset);
int file_write(int fd, struct text bytes);

// These append all that is left of a stream, or all of a file of /proc say, to @out.
int file_read_rest(int fd, struct buffer *out);
int file_slurp(const char *path, struct buffer *out);

// These locks belong to the open file, so they go when the process dies or calls exec.
enum file_lock {
	LOCK_RECORDING,
	LOCK_RECOVERING,
	LOCK_ASKING, // on a ring file: see common/ringfile/mailbox.h
};

// Tries for about @patience_ms. Where the file system has no locks, this succeeds.
bool file_lock(int fd, enum file_lock lock, int patience_ms);
bool file_is_locked(int fd, enum file_lock lock);

void sleep_us(long microseconds);
