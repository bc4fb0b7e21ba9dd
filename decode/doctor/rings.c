// The folder of rings: its room, and what dead processes have left in it. Nothing is altered.
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "common/base/file.h"
#include "common/recover/append.h"
#include "common/ringfile/layout.h"
#include "doctor/finding.h"

#define LISTED_MAX 20
#define STAT_BLOCK 512

static char *ring_folder(const struct settings *settings)
{
	g_autofree char *beside = g_path_get_dirname(settings->output);
	g_autofree char *absolute = g_canonicalize_filename(beside, NULL);

	return g_canonicalize_filename(
		settings->ring_dir[0] ? settings->ring_dir : DEFAULT_RING_DIR, absolute);
}

static void check_room(GPtrArray *findings, const char *folder, uint64_t ring_size)
{
	g_autofree char *inside = g_strconcat(folder, "/.", NULL);
	struct statfs space;

	if (access(inside, W_OK | X_OK) || statfs(folder, &space)) {
		finding_advise(findings_add(findings, "room", "%s cannot hold rings: %s", folder,
					    g_strerror(errno)),
			       "a crash would lose the last events; set REC_RING_DIR to a writable "
			       "folder");
		return;
	}
	uint64_t available = space.f_bavail * (uint64_t)space.f_frsize;
	struct finding *finding =
		space.f_blocks
			? findings_add(findings, "room",
				       "%s has %s free; a busy thread's ring grows to %s", folder,
				       human_size(available).text, human_size(ring_size).text)
			: findings_add(findings, "room", "%s has no size limit", folder);

	if (space.f_blocks && available < max_u64(ring_size, RING_ROOM_MIN))
		finding_advise(finding,
			       "%s; enlarge it (docker run --shm-size), or set REC_RING_DIR",
			       available < RING_ROOM_MIN
				       ? "rings fall back to private memory, which a crash loses"
				       : "rings stay smaller, so bursts drop events or wait");
	else if (space.f_type != TMPFS_MAGIC && space.f_type != RAMFS_MAGIC)
		finding_advise(finding,
			       "it is no tmpfs, so write-back can stall a probe for milliseconds; "
			       "unset REC_RING_DIR unless the rings must outlive a container");
}

static void report_leftover(GPtrArray *findings, const char *path, int fd, uint64_t size)
{
	struct finding *finding =
		findings_add(findings, "leftover", "%s (%s)", path, human_size(size).text);
	struct ring_file_header header;
	bool is_known =
		!file_read(fd, &header, sizeof(header), 0) && is_ring_file_magic(header.magic);

	header.trace_path[PATH_MAX - 1] = '\0';

	bool recoverable = is_known && rings_have_trace(&header);
	g_autofree char *quoted = g_shell_quote(recoverable ? header.trace_path : path);

	if (recoverable)
		finding_advise(finding,
			       "it holds a dead process's last events%s: rectrace recover %s",
			       header.private_pages
				       ? ", but for those that a full folder kept in private memory"
				       : "",
			       quoted);
	else if (is_known)
		finding_advise(
			finding,
			"its trace is no longer at %s; run `rectrace recover` on it where it "
			"is now, or else: rm %s",
			header.trace_path, quoted);
	else
		finding_advise(finding, "this version cannot read it: rm %s", quoted);
}

static void check_leftovers(GPtrArray *findings, const char *folder)
{
	g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);
	uint64_t live = 0, left = 0;

	for (const char *name; list && (name = g_dir_read_name(list));) {
		if (!g_str_has_prefix(name, RING_FILE_PREFIX) ||
		    !g_str_has_suffix(name, RING_FILE_SUFFIX))
			continue;
		g_autofree char *path = g_build_filename(folder, name, NULL);
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
			continue;
		if (file_is_locked(fd, LOCK_RECORDING))
			live++;
		else if (left++ < LISTED_MAX)
			report_leftover(findings, path, fd,
					(uint64_t)status.st_blocks * STAT_BLOCK);
	}
	if (left > LISTED_MAX)
		finding_advise(findings_add(findings, "leftover", "%s more",
					    human_count(left - LISTED_MAX).text),
			       "the next recording recovers or removes those of its user");
	if (!left)
		findings_add(findings, "leftover", "none; %s in use",
			     human_amount(live, "ring file").text);
}

void check_rings(GPtrArray *findings, const struct settings *settings)
{
	g_autofree char *folder = ring_folder(settings);

	check_room(findings, folder, settings->ring_size);
	check_leftovers(findings, folder);
}
