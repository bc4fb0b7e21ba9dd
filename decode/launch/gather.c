#include "launch/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/format/block.h"
#include "common/output/path.h"
#include "read/input.h"
#include "read/refuge.h"
#include "render/message.h"

// The trace of @run that @fd is, or is a snapshot of; or NULL.
static const struct trace *find_process(const struct run *run, int fd)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	struct block_input input;
	uint64_t next;

	if (block_input_init(&input, fd) ||
	    block_read_start(&input, &scratch, &info, &next) != START_OK)
		return NULL;
	return run_find_trace(run, info.id);
}

// The name that the library would have given it beside @first.
static char *free_path(const char *first, const char *suffix)
{
	char *path = g_strdup_printf("%.*s%s", stem_size(first), first, suffix);

	for (unsigned number = 2; !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW); number++) {
		g_free(path);
		path = g_strdup_printf("%.*s%.*s-%u" TRACE_SUFFIX, stem_size(first), first,
				       stem_size(suffix), suffix, number);
	}
	return path;
}

// A copy is ours, and is of the very file that was checked, whatever has its name by now.
static int copy_to(int fd, const char *path)
{
	g_autofree char *part = g_strconcat(path, ".XXXXXX", NULL);
	int copy = g_mkstemp_full(part, O_WRONLY | O_CLOEXEC, 0600);

	if (copy < 0)
		return -errno;
	int err = input_copy(fd, copy);

	if (close(copy) && !err)
		err = -errno;
	if (!err && rename(part, path))
		err = -errno;
	if (err)
		unlink(part);
	return err;
}

static bool can_take_in(const struct trace *root)
{
	return root->home && !root->is_snapshot &&
	       !g_str_has_prefix(root->home, REFUGE_FOLDER "/" REFUGE_PREFIX);
}

static bool gather_file(const struct run *run, const char *path, const char *suffix, uid_t owner)
{
	AUTO_CLOSE int fd = refuge_open(path, owner, NULL);
	const struct trace *process = fd < 0 ? NULL : find_process(run, fd);

	if (!process || !can_take_in(process->root) || file_is_locked(fd, LOCK_RECORDING) ||
	    !(strstr(suffix, SNAPSHOT_INFIX) || !strcmp(process->path, path) ||
	      (is_rotated_from(process->path, path) && process->state != TRACE_RUNNING)))
		return false;
	g_autofree char *home = free_path(process->root->home, suffix);
	int err = copy_to(fd, home);

	if (err)
		warn_user("cannot move %s to %s: %s", path, home, g_strerror(-err));
	else
		unlink(path);
	return !err;
}

bool gather_run(const struct run *run)
{
	g_autoptr(GHashTable) roots = g_hash_table_new(g_int64_hash, g_int64_equal); // by run
	g_autoptr(GPtrArray) paths = refuge_list();
	bool moved = false;

	EACH_POINTER (struct trace, root, run->roots)
		g_hash_table_insert(roots, &root->info.run, root);
	EACH_POINTER (const char, path, paths) {
		const char *suffix;
		uint64_t id = refuge_run(path, &suffix);
		const struct trace *root = g_hash_table_lookup(roots, &id);

		moved |= root && gather_file(run, path, suffix, root->owner);
	}
	return moved;
}
