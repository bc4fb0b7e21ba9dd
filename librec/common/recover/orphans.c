#include "common/recover/orphans.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "common/base/file.h"
#include "common/base/now.h"
#include "common/format/block.h"
#include "common/recover/append.h"
#include "common/ringfile/layout.h"

// A ring file whose trace cannot be found is kept, since that may only have been moved: but no
// more than these, within this share of the file system.
#define ORPHANS_MAX 8
#define ORPHANS_SHARE 16
// A process in another pid namespace may be about to lock a file that is this new.
#define NEW_SECONDS 10
// After an exec the new image has this long to recover the old one, since it knows how that ended.
#define EXEC_NS 5000000000

static bool may_keep(struct sweep *sweep, const struct stat *status)
{
	struct statvfs space;

	sweep->orphan_bytes += (uint64_t)status->st_blocks * 512;
	return ++sweep->orphans <= ORPHANS_MAX && !fstatvfs(sweep->list.fd, &space) &&
	       sweep->orphan_bytes <= space.f_blocks * space.f_frsize / ORPHANS_SHARE;
}

static void recover_file(struct sweep *sweep, const char *name)
{
	AUTO_CLOSE int fd =
		openat(sweep->list.fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct ending executed = { .kind = ENDING_EXECUTED };
	struct ring_file_header header;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid() || file_is_locked(fd, LOCK_RECORDING))
		return;
	if (file_read(fd, &header, sizeof(header), 0) || !header.magic) {
		if (time(NULL) - status.st_ctime > NEW_SECONDS)
			unlinkat(sweep->list.fd, name, 0);
		return;
	}
	if (!is_ring_file_magic(header.magic))
		return;
	header.trace_path[PATH_MAX - 1] = '\0';

	bool was_us = header.id == sweep->predecessor && header.pid == (uint64_t)getpid();

	if (rings_have_trace(&header) &&
	    recover_trace(header.trace_path, was_us ? &executed : NULL, text_of("")) >= 0)
		return;
	if (!may_keep(sweep, &status))
		unlinkat(sweep->list.fd, name, 0);
}

// The next of this user's ring files whose name ends in @ending.
static const char *next_file(struct folder *list, const char *ending)
{
	const char *name;
	char prefix[32];
	size_t size = (size_t)snprintf(prefix, sizeof(prefix), RING_FILE_PREFIX "%u-", geteuid());

	while (list->fd >= 0 && (name = folder_next(list)))
		if (!strncmp(name, prefix, size) && strlen(name) > strlen(ending) &&
		    !strcmp(name + strlen(name) - strlen(ending), ending))
			return name;
	return NULL;
}

void sweep_begin(struct sweep *sweep, const char *dir)
{
	*sweep = (struct sweep){ .list.fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	sweep->is_open = sweep->list.fd >= 0;
}

void sweep_end(struct sweep *sweep)
{
	if (sweep->is_open)
		close(sweep->list.fd);
	sweep->is_open = false;
}

void orphans_recover(const char *dir, uint64_t predecessor)
{
	struct sweep sweep;

	sweep_begin(&sweep, dir);
	sweep.predecessor = predecessor;
	for (const char *name; (name = next_file(&sweep.list, RING_FILE_SUFFIX));)
		recover_file(&sweep, name);
	sweep_end(&sweep);
}

static bool may_have_executed(const struct ring_file_header *header)
{
	uint64_t seen_ns = header->timescales[header->timescale_number % 2].latest.ns;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now) < seen_ns + EXEC_NS && header->pid &&
	       (!kill((pid_t)header->pid, 0) || errno != ESRCH);
}

// Return: whether @name is of a process of @run that is not yet known to have ended.
static bool tend_file(struct sweep *sweep, const char *name, uint64_t run, uint64_t own_id)
{
	AUTO_CLOSE int fd =
		openat(sweep->list.fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct ring_file_header header;

	if (fd < 0 || file_read(fd, &header, sizeof(header), 0) ||
	    !is_ring_file_magic(header.magic) || header.run != run || header.id == own_id)
		return false;
	if (file_is_locked(fd, LOCK_RECORDING) || may_have_executed(&header))
		return true;
	recover_file(sweep, name);
	return false;
}

bool sweep_step(struct sweep *sweep, uint64_t run, uint64_t own_id)
{
	const char *name = next_file(&sweep->list, RING_FILE_SUFFIX);

	if (name)
		sweep->living += tend_file(sweep, name, run, own_id);
	else
		sweep_end(sweep);
	return name;
}

bool orphans_tell_parent(const char *dir, uint64_t parent, struct child_entry child)
{
	AUTO_CLOSE int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct folder list = { .fd = folder };
	struct stat status;
	char ending[32];

	snprintf(ending, sizeof(ending), "-%" PRIx64 RING_FILE_SUFFIX, parent);

	const char *name = next_file(&list, ending);
	AUTO_CLOSE int fd =
		name ? openat(folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;

	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() ||
	    status.st_size < RING_FILE_RINGS)
		return false;

	struct ring_file_header *header =
		mmap(NULL, RING_FILE_RINGS, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (header == MAP_FAILED)
		return false;
	if (is_ring_file_magic(header->magic) && header->has_family)
		family_tell(ring_file_family(header), child);
	munmap(header, RING_FILE_RINGS);
	return true;
}
