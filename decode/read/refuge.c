#include "read/refuge.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/errors.h"
#include "common/base/file.h"
#include "common/output/path.h"

uint64_t refuge_run(const char *path, const char **suffix)
{
	return g_ascii_strtoull(path + strlen(REFUGE_FOLDER "/" REFUGE_PREFIX), (char **)suffix,
				16);
}

GPtrArray *refuge_list(void)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) list = g_dir_open(REFUGE_FOLDER, 0, NULL);

	for (const char *name; list && (name = g_dir_read_name(list));)
		if (g_str_has_prefix(name, REFUGE_PREFIX) && g_str_has_suffix(name, TRACE_SUFFIX))
			g_ptr_array_add(paths, g_build_filename(REFUGE_FOLDER, name, NULL));
	return paths;
}

// Only root's processes can become another user's.
static const char *find_fault(const struct stat *status, uid_t owner)
{
	if (!S_ISREG(status->st_mode) || status->st_nlink != 1)
		return "is a link, or no plain file";
	if (owner && status->st_uid != owner)
		return "belongs to another user";
	return status->st_mode & (S_IWGRP | S_IWOTH) ? "can be written by other users" : NULL;
}

int refuge_open(const char *path, uid_t owner, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	int cause = errno;
	struct stat status = { 0 };

	(void)(fd < 0 ? lstat(path, &status) : fstat(fd, &status));

	const char *fault = status.st_mode ? find_fault(&status, owner) : NULL;

	if (fd >= 0 && status.st_mode && !fault)
		return fd;
	if (fault)
		set_error(error, "%s %s", path, fault);
	else
		set_error(error, "cannot read %s: %s", path, g_strerror(cause));
	fd_cleanup(&fd);
	return -1;
}
