#include "common/recover/retain.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/folder.h"
#include "common/base/now.h"
#include "common/output/occupant.h"
#include "common/recover/append.h"

// What the least file takes of a disk.
#define DISK_BLOCK 4096

// A file that may be removed.
struct leftover {
	struct name_parts parts;
	size_t name; // its offset among the names
	uint64_t id, run, file;
	uint64_t size;    // 0 once it does not count
	uint64_t real_ns; // when it ends
	bool is_crash; // the newest file of a process of an earlier run that did not end in order
	bool goes_last;
};

struct survey {
	const struct output_path *target;
	int folder;
	struct buffer list, names;
	struct buffer spared; // the ids of the run's first process, and of those that live
};

#define EACH_LEFTOVER(each, survey)                               \
	for (struct leftover *each = (void *)(survey)->list.data; \
	     each && (uint8_t *)each < (survey)->list.data + (survey)->list.size; each++)

static const char *name_of(const struct survey *survey, const struct leftover *leftover)
{
	return (const char *)survey->names.data + leftover->name;
}

static bool is_newest_file(const struct name_parts *parts)
{
	return !parts->rotated && !parts->snapshot;
}

static uint64_t size_on_disk(const struct stat *status)
{
	return round_up((uint64_t)status->st_size, DISK_BLOCK);
}

// By names and sizes alone, which is much cheaper than opening each.
static uint64_t size_at_most(const struct survey *survey)
{
	const char *first = base_name(survey->target->path), *name;
	struct folder list = { .fd = survey->folder };
	struct name_parts parts;
	struct stat status;
	uint64_t size = 0;

	while ((name = folder_next(&list)))
		if (name_parts_read(&parts, first, name) &&
		    !fstatat(survey->folder, name, &status, AT_SYMLINK_NOFOLLOW))
			size += size_on_disk(&status);
	lseek(survey->folder, 0, SEEK_SET);
	return size;
}

static bool is_as_named(const struct survey *survey, const struct name_parts *parts,
			const struct occupant *found)
{
	const struct process_info *info = &found->info;
	bool is_snapshot = found->is_closed && found->ending.kind == ENDING_SNAPSHOT;

	// The first process of another run may have been given such a path, as by trace.%p.rtrace.
	if (parts->pid && !parts->is_aside && !info->parent && info->run != survey->target->run)
		return false;
	return (!parts->is_aside || parts->run == (uint32_t)info->run) &&
	       (!parts->pid || parts->pid == info->pid) &&
	       (!parts->rotated || parts->rotated == info->file) &&
	       parts->snapshot == (is_snapshot ? found->ending.status : 0);
}

// Rings that are still to be recovered need their trace too.
static bool is_in_use(const struct name_parts *parts, const struct occupant *found)
{
	AUTO_CLOSE int rings = open(found->rings, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return found->is_locked || (rings >= 0 && (file_is_locked(rings, LOCK_RECORDING) ||
						   (is_newest_file(parts) && !found->is_closed)));
}

static void consider(struct survey *survey, const char *name)
{
	struct leftover leftover = { .name = survey->names.size };
	struct occupant found;
	struct stat status;

	if (!name_parts_read(&leftover.parts, base_name(survey->target->path), name) ||
	    fstatat(survey->folder, name, &status, AT_SYMLINK_NOFOLLOW))
		return;
	occupant_inspect(survey->folder, name, &found);
	if (found.kind != OCCUPANT_TRACE || !is_as_named(survey, &leftover.parts, &found))
		return;
	if (is_in_use(&leftover.parts, &found))
		buffer_put(&survey->spared, &found.info.id, sizeof(uint64_t));
	leftover.id = found.info.id;
	leftover.run = found.info.run;
	leftover.file = found.info.file;
	leftover.size = size_on_disk(&status);
	// A file's own time is that of whoever last added to it.
	leftover.real_ns =
		found.is_closed && found.ending.end_ns >= found.info.start_ns
			? found.info.start_real_ns + (found.ending.end_ns - found.info.start_ns)
			: timespec_ns(status.st_mtim);
	leftover.is_crash =
		leftover.parts.is_aside && is_newest_file(&leftover.parts) && !found.finished;
	buffer_put(&survey->names, name, strlen(name) + 1);
	buffer_put(&survey->list, &leftover, sizeof(leftover));
}

// Return: the size of those that count.
static uint64_t list_leftovers(struct survey *survey)
{
	struct folder list = { .fd = survey->folder };
	struct occupant first;
	uint64_t size = 0;

	occupant_inspect(survey->folder, base_name(survey->target->path), &first);
	if (first.kind == OCCUPANT_TRACE)
		buffer_put(&survey->spared, &first.info.id, sizeof(uint64_t));
	for (const char *name; (name = folder_next(&list));)
		consider(survey, name);
	if (survey->list.failed || survey->names.failed || survey->spared.failed)
		return 0;
	EACH_LEFTOVER (leftover, survey) {
		for (size_t at = 0; at < survey->spared.size; at += sizeof(uint64_t))
			if (load_u64(buffer_text(&survey->spared).data + at) == leftover->id)
				leftover->size = 0;
		size += leftover->size;
	}
	return size;
}

// A child that calls _exit() looks like a crash too, so its run's first process comes before it.
static void mark_latest_crash(struct survey *survey)
{
	const struct leftover *crash = NULL;

	EACH_LEFTOVER (each, survey)
		if (each->size && each->is_crash && (!crash || each->real_ns > crash->real_ns))
			crash = each;
	EACH_LEFTOVER (each, survey)
		if (crash && each->is_crash && each->run == crash->run && !each->parts.pid)
			crash = each;
	// Its newest file may have only just been begun.
	EACH_LEFTOVER (each, survey)
		each->goes_last = crash && each->id == crash->id && !each->parts.snapshot &&
				  each->file + 1 >= crash->file;
}

static bool goes_before(const struct leftover *one, const struct leftover *other)
{
	if (one->goes_last != other->goes_last)
		return other->goes_last;
	if (one->id == other->id && one->file && other->file)
		return one->file < other->file;
	return one->real_ns < other->real_ns;
}

// Tells the first trace of an earlier run of its child. Return: by how much that has grown.
static uint64_t tell_earlier_run(struct survey *survey, uint64_t run, struct text entry)
{
	char path[PATH_MAX];
	struct stat status;

	EACH_LEFTOVER (first, survey) {
		if (!first->size || first->run != run || first->parts.pid ||
		    !is_newest_file(&first->parts))
			continue;
		output_path_aside(survey->target, base_name(survey->target->path), run, path);
		if (recover_trace(path, NULL, entry) < 0 || stat(path, &status))
			break;

		uint64_t growth = max_u64(size_on_disk(&status), first->size) - first->size;

		first->size += growth;
		return growth;
	}
	return 0;
}

// Return: what is left of @total.
static uint64_t remove_next(struct survey *survey, uint64_t total, struct buffer *entries)
{
	AUTO_BUFFER struct buffer entry = { 0 };
	struct leftover *next = NULL;

	EACH_LEFTOVER (each, survey)
		if (each->size && (!next || goes_before(each, next)))
			next = each;
	if (!next)
		return 0;
	total -= next->size;
	next->size = 0;
	if (unlinkat(survey->folder, name_of(survey, next), 0) || !next->parts.pid ||
	    !is_newest_file(&next->parts))
		return total;

	struct child_entry child = { next->id, next->parts.pid, CHILD_REMOVED };
	bool is_own = next->run == survey->target->run;

	entry_put(is_own ? entries : &entry, ENTRY_CHILD, &child);
	return is_own ? total : total + tell_earlier_run(survey, next->run, buffer_text(&entry));
}

void retain_at_most(const struct output_path *target, uint64_t size, struct buffer *entries)
{
	if (size == RETAIN_ALL)
		return;

	AUTO_CLOSE int folder = output_path_lock(target);
	struct survey survey = { .target = target, .folder = folder };

	if (folder < 0 || size_at_most(&survey) <= size)
		return;

	uint64_t total = list_leftovers(&survey);

	mark_latest_crash(&survey);
	while (total > size)
		total = remove_next(&survey, total, entries);
	buffer_deinit(&survey.list);
	buffer_deinit(&survey.names);
	buffer_deinit(&survey.spared);
}
