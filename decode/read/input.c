#include "read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/errors.h"
#include "base/shell.h"
#include "common/base/file.h"
#include "common/output/names.h"

int input_copy(int from, int to)
{
	char bytes[1 << 16];
	ssize_t size;
	int err = 0;

	while (!err && (size = read(from, bytes, sizeof(bytes))))
		err = size < 0 ? -errno : file_write(to, (struct text){ bytes, (size_t)size });
	return err;
}

// Return: a nameless file with all that is left to read of @fd, or a negative errno.
static int spool(int fd)
{
	int copy = open(g_get_tmp_dir(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	int err = copy < 0 ? -errno : input_copy(fd, copy);

	if (err)
		fd_cleanup(&copy);
	return err ? err : copy;
}

static bool is_stream(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
				       (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) > 0));
}

static bool has_rotated_files(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);

	for (const char *name; list && (name = g_dir_read_name(list));)
		if (is_rotated_from(base_name(path), name))
			return true;
	return false;
}

static void explain_absence(const char *path, GError **error)
{
	g_autofree char *stem = g_strndup(path, (size_t)stem_size(path));
	g_autofree char *word = shell_word(stem);

	if (has_rotated_files(path))
		set_error(error,
			  "there is no trace at %s, but its rotated files are there. To read them, "
			  "name %s" ROTATED_INFIX "*" TRACE_SUFFIX,
			  path, word);
	else
		set_error(
			error,
			"there is no trace at %s. Record one with `rectrace record -- PROGRAM`, or "
			"run the program with REC_OUTPUT=%s",
			path, path);
}

int input_open(const char *path, GError **error)
{
	bool is_standard = input_is_standard(path);

	if (is_standard && isatty(STDIN_FILENO)) {
		set_error(error,
			  "- stands for standard input, which is a terminal; pipe a trace in");
		return -1;
	}
	int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		explain_absence(path, error);
	else if (fd < 0)
		set_error(error, "cannot read %s: %s", input_name(path), g_strerror(errno));
	if (fd < 0 || !is_stream(fd))
		return fd;

	int copy = spool(fd);

	close(fd);
	if (copy < 0)
		set_error(error, "cannot copy %s to %s: %s; TMPDIR chooses another folder",
			  input_name(path), g_get_tmp_dir(), g_strerror(-copy));
	return MAX(copy, -1);
}

const char *input_compressor(int fd)
{
	static const char *const kinds[][2] = {
		{ "\x1f\x8b", "gzip" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "\3757zXZ", "xz" },
		{ "BZh", "bzip2" },
	};
	char start[8] = "";

	(void)!pread(fd, start, sizeof(start) - 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (g_str_has_prefix(start, kinds[i][0]))
			return kinds[i][1];
	return NULL;
}

bool input_check_paths(const char *const *paths, GError **error)
{
	unsigned count = 0;

	for (; *paths; paths++)
		count += input_is_standard(*paths);
	return count < 2 || set_error(error, "- was given more than once, but standard input can "
					     "be read only once; save the trace to a file");
}
