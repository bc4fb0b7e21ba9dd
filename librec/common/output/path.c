#include "common/output/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/crc.h"
#include "common/base/file.h"
#include "common/base/folder.h"
#include "common/output/occupant.h"
#include "common/ringfile/layout.h"

#define LINKS_MAX 16
#define FOLDER_PATIENCE_MS 2000

uint64_t random_id(void)
{
	struct timespec now;
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id)) {
		clock_gettime(CLOCK_REALTIME, &now);
		id = ((uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec ^
		      (uint64_t)getpid() << 42) *
		     0x9e3779b97f4a7c15ull;
	}
	return id ? id : 1;
}

// In UTC, by hand: gmtime() takes a lock and may load the time zone.
static void format_now(char *to, size_t room)
{
	long now = (long)time(NULL), days = now / 86400 + 719468; // since 1 March of the year 0
	long day = days % 146097;
	long year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
	long of_year = day - (365 * year + year / 4 - year / 100);
	long month = (5 * of_year + 2) / 153;

	snprintf(to, room, "%04ld%02ld%02ldT%02ld%02ld%02ldZ",
		 days / 146097 * 400 + year + (month > 9), (month + 2) % 12 + 1,
		 of_year - (153 * month + 2) / 5 + 1, now / 3600 % 24, now / 60 % 60, now % 60);
}

// Goes to where symbolic links lead, unless another user made one. Devices keep their names.
static int follow_links(char path[PATH_MAX])
{
	struct stat link, target;
	char to[PATH_MAX];

	for (int i = 0; !lstat(path, &link) && S_ISLNK(link.st_mode); i++) {
		if (link.st_uid && link.st_uid != geteuid())
			return -EPERM;
		if (!stat(path, &target) && !S_ISREG(target.st_mode))
			return 0;
		ssize_t size = readlink(path, to, sizeof(to));

		if (size <= 0 || i == LINKS_MAX)
			return -ELOOP;
		size_t at = to[0] == '/' ? 0 : (size_t)(base_name(path) - path);

		if (!text_copy(path + at, PATH_MAX - at, (struct text){ to, (size_t)size }))
			return -ENAMETOOLONG;
	}
	return 0;
}

int output_path_init(struct output_path *target, const char *output, int pid)
{
	size_t size = 0;

	*target =
		(struct output_path){ .run = random_id(), .output_hash = crc_of(text_of(output)) };
	if (output[0] != '/') {
		if (!getcwd(target->path, sizeof(target->path) - 1))
			return -errno;
		size = strlen(target->path);
		if (size > 1)
			target->path[size++] = '/';
	}
	for (const char *at = output; *at; at++) {
		char piece[64] = { *at };

		if (at[0] == '%' && at[1] == 'p')
			snprintf(piece, sizeof(piece), "%d", pid);
		else if (at[0] == '%' && at[1] == 't')
			format_now(piece, sizeof(piece));
		at += at[0] == '%' && at[1] && strchr("pt%", at[1]);
		if (!text_copy(target->path + size, sizeof(target->path) - size, text_of(piece)))
			return -ENAMETOOLONG;
		size += strlen(piece);
	}
	return follow_links(target->path);
}

void output_path_format(const struct output_path *target, char text[OUTPUT_PATH_TEXT_MAX])
{
	snprintf(text, OUTPUT_PATH_TEXT_MAX, "%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%s", target->run,
		 target->parent, target->output_hash, target->path);
}

bool output_path_parse(struct output_path *target, const char *text, const char *output)
{
	uint64_t *numbers[] = { &target->run, &target->parent, &target->output_hash };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		char *end;

		*numbers[i] = strtoull(text, &end, 16);
		if (*end != ':')
			return false;
		text = end + 1;
	}
	return text[0] == '/' && text_copy(target->path, sizeof(target->path), text_of(text)) &&
	       target->output_hash == crc_of(text_of(output));
}

void output_path_refuge(uint64_t run, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, REFUGE_FOLDER "/" REFUGE_PREFIX "%016" PRIx64 TRACE_SUFFIX, run);
}

// Tells a renamed trace's rings where it went, for whoever sheds them in.
static void repoint_rings(const struct occupant *trace, const char *path)
{
	AUTO_CLOSE int fd = open(trace->rings, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	uint64_t start[2];

	if (fd >= 0 && !file_read(fd, start, sizeof(start), 0) && is_ring_file_magic(start[0]) &&
	    start[1] == trace->info.id)
		(void)!pwrite(fd, path, strlen(path) + 1,
			      offsetof(struct ring_file_header, trace_path));
}

void output_path_aside(const struct output_path *target, const char *name, uint64_t run,
		       bool is_finished, char path[PATH_MAX])
{
	int stem = stem_size(base_name(target->path));

	snprintf(path, PATH_MAX, "%.*s%s%08x%s", stem_size(target->path), target->path,
		 is_finished ? FINISHED_INFIX : UNFINISHED_INFIX, (uint32_t)run,
		 name[stem] ? name + stem : TRACE_SUFFIX);
}

// What becomes of the earlier run at a path.
enum fate {
	FATE_REMOVED,
	FATE_FINISHED,
	FATE_UNFINISHED,
};

static int evict(const struct output_path *target, int folder, const char *name,
		 const struct occupant *found, uint64_t run, enum fate fate)
{
	char path[PATH_MAX];

	// A process that was killed as it rotated has left this.
	if (found->info.file && !found->is_locked && rotated_draft_path(path, name))
		unlinkat(folder, path, 0);
	if (fate == FATE_REMOVED)
		return unlinkat(folder, name, 0) ? -errno : 0;
	output_path_aside(target, name, run, fate == FATE_FINISHED, path);
	if (renameat(folder, name, AT_FDCWD, path))
		return -errno;
	if (!rotated_number(name))
		repoint_rings(found, path);
	return 0;
}

// The next of the other files of @run: its descendants, and the earlier files of a rotation.
static const char *next_relative(struct folder *list, const char *first, uint64_t run,
				 struct occupant *found)
{
	const char *name;

	while ((name = folder_next(list))) {
		if (!output_path_names_descendant(first, name) && !is_rotated_from(first, name))
			continue;
		occupant_inspect(list->fd, name, found);
		if (found->kind == OCCUPANT_TRACE && found->info.run == run)
			break;
	}
	return name;
}

static int fail(const char *path, int err, char message[PROBLEM_MAX])
{
	snprintf(message, PROBLEM_MAX, "cannot write %s: %s", path, strerrordesc_np(-err));
	return err;
}

// Nothing tells how a child ended that called _exit(), as most do. But one that outlived the first
// process may be a daemon that has crashed.
static bool may_be_wanted(const struct occupant *first, const struct occupant *relative)
{
	return !relative->is_closed ||
	       (!relative->finished && relative->ending.end_ns > first->ending.end_ns);
}

static enum fate choose_fate(const char *base, const struct settings *settings, int folder,
			     const struct occupant *first)
{
	struct folder list = { .fd = folder };
	struct occupant found;

	if (first->kind == OCCUPANT_EMPTY)
		return FATE_REMOVED;
	if (!first->finished)
		return FATE_UNFINISHED;
	while (next_relative(&list, base, first->info.run, &found))
		if (may_be_wanted(first, &found))
			return FATE_UNFINISHED;
	return settings_keep_finished(settings) ? FATE_FINISHED : FATE_REMOVED;
}

// Return: an enum fate, or a negative errno.
static int clear_locked(const struct output_path *target, const struct settings *settings,
			int folder, const struct occupant *first, char message[PROBLEM_MAX])
{
	const char *base = base_name(target->path), *name;
	uint64_t run = first->kind == OCCUPANT_TRACE ? first->info.run : random_id();
	struct folder list = { .fd = folder };
	struct occupant found;
	char path[PATH_MAX];

	if (first->kind == OCCUPANT_NOTHING || first->kind == OCCUPANT_DEVICE)
		return FATE_REMOVED;
	if (first->kind == OCCUPANT_FOREIGN) {
		snprintf(message, PROBLEM_MAX,
			 "will not replace %s, which is not a trace: remove it, or choose another "
			 "path",
			 target->path);
		return -EEXIST;
	}

	enum fate fate = choose_fate(base, settings, folder, first);

	lseek(folder, 0, SEEK_SET);
	while (first->kind == OCCUPANT_TRACE && (name = next_relative(&list, base, run, &found)))
		evict(target, folder, name, &found, run, fate);

	int err = evict(target, folder, base, first, run, fate);

	if (err)
		return fail(target->path, err, message);
	output_path_aside(target, base, run, fate == FATE_FINISHED, path);
	if (first->is_closed && !first->finished)
		snprintf(message, PROBLEM_MAX,
			 "the trace at %s is of a program that did not end in order, so it is kept "
			 "as %s",
			 target->path, base_name(path));
	else if (fate != FATE_REMOVED)
		snprintf(message, PROBLEM_MAX, "the %s trace at %s is now %s",
			 fate == FATE_FINISHED ? "earlier" : "unfinished", target->path,
			 base_name(path));
	return (int)fate;
}

// The lock on the folder keeps a process from seeing another's trace before it has its start.
static int open_folder(const struct output_path *target, char message[PROBLEM_MAX])
{
	char path[PATH_MAX];

	message[0] = '\0';
	text_copy(path, sizeof(path),
		  (struct text){ target->path, (size_t)(base_name(target->path) - target->path) });

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == EACCES)
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail(target->path, -errno, message);
	for (int waited = 0; flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
			     waited < FOLDER_PATIENCE_MS * 10;
	     waited++)
		sleep_us(100);
	return fd;
}

int output_path_clear(const struct output_path *target, const struct settings *settings,
		      char message[PROBLEM_MAX])
{
	AUTO_CLOSE int folder = open_folder(target, message);
	struct occupant first;
	struct stat status;

	if (folder < 0)
		return folder;
	if (!stat(target->path, &status) && S_ISDIR(status.st_mode))
		return fail(target->path, -EISDIR, message);
	occupant_inspect(folder, base_name(target->path), &first);
	if (first.kind != OCCUPANT_DEVICE && faccessat(folder, ".", W_OK, AT_EACCESS))
		return fail(target->path, -errno, message);

	int fate = clear_locked(target, settings, folder, &first, message);

	return fate < 0 ? fate : 0;
}

static int create_new(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

// A process that calls exec, or a reused pid, needs more than one name.
static int create_descendant(const struct output_path *target, char path[PATH_MAX])
{
	for (unsigned number = 1;; number++) {
		char again[16] = "";

		if (number > 1)
			snprintf(again, sizeof(again), "-%u", number);
		if (snprintf(path, PATH_MAX, "%.*s.%d%s" TRACE_SUFFIX, stem_size(target->path),
			     target->path, getpid(), again) >= PATH_MAX) {
			errno = ENAMETOOLONG;
			return -1;
		}
		int fd = create_new(path);

		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
}

// A pipe with no reader is an error rather than a wait.
static int open_device(const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	return fd;
}

static bool is_anothers(const struct output_path *target, const struct occupant *first)
{
	if (first->kind == OCCUPANT_TRACE && first->info.run == target->run)
		return first->info.pid != (uint64_t)getpid();
	return target->parent;
}

bool output_path_is_anothers(const struct output_path *target)
{
	struct occupant first;

	occupant_inspect(AT_FDCWD, target->path, &first);
	return is_anothers(target, &first);
}

int output_path_create(const struct output_path *target, const struct settings *settings,
		       struct text start, char path[PATH_MAX], char message[PROBLEM_MAX])
{
	AUTO_CLOSE int folder = open_folder(target, message);
	struct occupant first;
	int fd, fate = FATE_REMOVED;

	if (folder < 0)
		return folder;
	occupant_inspect(folder, base_name(target->path), &first);
	text_copy(path, PATH_MAX, text_of(target->path));
	if (!settings->children && is_anothers(target, &first))
		return -ECHILD;
	if (first.kind == OCCUPANT_DEVICE && target->parent)
		return -ECHILD; // two traces in one pipe would ruin both, and nothing is beside it
	if (first.kind == OCCUPANT_DEVICE)
		fd = open_device(path);
	else if (target->parent || (first.kind == OCCUPANT_TRACE && first.info.run == target->run))
		fd = create_descendant(target, path);
	else if ((fate = clear_locked(target, settings, folder, &first, message)) < 0)
		return fate;
	else
		fd = create_new(path);
	if (fd < 0)
		return fail(path, -errno, message);
	if (fate == FATE_FINISHED)
		message[0] = '\0';
	file_lock(fd, LOCK_RECORDING, 0);

	int err = file_write(fd, start);

	if (!err)
		return fd;
	close(fd);
	if (first.kind != OCCUPANT_DEVICE)
		unlink(path);
	return fail(path, err, message);
}

int output_path_lock(const struct output_path *target)
{
	char ignored[PROBLEM_MAX];

	return open_folder(target, ignored);
}

bool output_path_can_rotate(const struct output_path *target, char message[PROBLEM_MAX])
{
	struct stat status;

	if (stat(target->path, &status) || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return true;
	snprintf(message, PROBLEM_MAX,
		 "REC_ROTATE needs a file to write to, but %s is a pipe or a device", target->path);
	return false;
}
