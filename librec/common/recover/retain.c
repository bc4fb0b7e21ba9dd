#include "common/recover/retain.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/now.h"
#include "common/output/occupant.h"
#include "common/recover/append.h"

// What the least file takes of a disk.
#define DISK_BLOCK 4096

// When a file goes. Within a turn, the oldest go first.
enum turn {
	TURN_OVERSIZED, // it cannot stay, so nothing must go for its sake
	TURN_ORDINARY,
	TURN_EVIDENCE,
	TURN_LAST,
};

// A file that may be removed.
struct leftover {
	struct name_parts parts;
	size_t name; // its offset among the names
	uint64_t id, run, file;
	uint64_t size;     // 0 once it does not count
	uint64_t real_ns;  // when it ends
	uint64_t lived_ns; // from its process's start until then
	bool is_crash; // the newest file of a process of an earlier run that did not end in order
	enum turn turn;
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

static const char *first_name(const struct survey *survey)
{
	return base_name(survey->retention.target->path);
}

// Return: 0 unless @name has the form of a leftover.
static uint64_t size_by_name(const struct survey *survey, const char *name)
{
	struct name_parts parts;
	struct stat status;

	if (!name_parts_read(&parts, first_name(survey), name) ||
	    fstatat(survey->folder.fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return 0;
	return size_on_disk(&status);
}

static bool is_as_named(const struct survey *survey, const struct name_parts *parts,
			const struct occupant *found)
{
	const struct process_info *info = &found->info;
	bool is_snapshot = found->is_closed && found->ending.kind == ENDING_SNAPSHOT;

	// The first process of another run may have been given such a path, as by trace.%p.rtrace.
	if (parts->pid && !parts->is_aside && !info->parent &&
	    info->run != survey->retention.target->run)
		return false;
	return (!parts->is_aside || parts->run == (uint32_t)info->run) &&
	       (!parts->pid || parts->pid == info->pid) &&
	       (!parts->rotated || parts->rotated == info->file) &&
	       parts->snapshot == (is_snapshot ? found->ending.status : 0);
}

// Rings that are still to be recovered need their trace too.
static bool is_in_use(const struct name_parts *parts, const struct occupant *found)
{
	// Its process has rotated it since it was opened.
	if (is_newest_file(parts) && found->is_closed && found->ending.kind == ENDING_ROTATED)
		return true;

	AUTO_CLOSE int rings = open(found->rings, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return found->is_locked || (rings >= 0 && (file_is_locked(rings, LOCK_RECORDING) ||
						   (is_newest_file(parts) && !found->is_closed)));
}

static bool is_spared(const struct survey *survey, uint64_t id)
{
	for (size_t at = 0; at < survey->spared.size; at += sizeof(id))
		if (load_u64(buffer_text(&survey->spared).data + at) == id)
			return true;
	return id == survey->first_id;
}

static void consider(struct survey *survey, const char *name)
{
	struct leftover leftover = { .name = survey->names.size };
	struct occupant found;
	struct stat status;

	if (!name_parts_read(&leftover.parts, first_name(survey), name) ||
	    fstatat(survey->folder.fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return;
	occupant_inspect(survey->folder.fd, name, &found);
	if (found.kind != OCCUPANT_TRACE || !is_as_named(survey, &leftover.parts, &found))
		return;
	if (is_in_use(&leftover.parts, &found)) {
		if (!is_spared(survey, found.info.id))
			buffer_put(&survey->spared, &found.info.id, sizeof(uint64_t));
		return;
	}
	leftover.id = found.info.id;
	leftover.run = found.info.run;
	leftover.file = found.info.file;
	leftover.size = size_on_disk(&status);
	// A file's own time is that of whoever last added to it.
	leftover.real_ns =
		found.is_closed && found.ending.end_ns >= found.info.start_ns
			? found.info.start_real_ns + (found.ending.end_ns - found.info.start_ns)
			: timespec_ns(status.st_mtim);
	leftover.lived_ns = leftover.real_ns - min_u64(leftover.real_ns, found.info.start_real_ns);
	leftover.turn = leftover.parts.snapshot ? TURN_EVIDENCE : TURN_ORDINARY;
	leftover.is_crash = leftover.parts.is_aside && !leftover.parts.is_finished &&
			    is_newest_file(&leftover.parts) && !found.finished;
	buffer_put(&survey->names, name, strlen(name) + 1);
	buffer_put(&survey->list, &leftover, sizeof(leftover));
}

static uint64_t find_first_id(const struct survey *survey)
{
	struct occupant first;

	occupant_inspect(survey->folder.fd, first_name(survey), &first);
	return first.kind == OCCUPANT_TRACE ? first.info.id : 0;
}

// Its newest file may have only just been begun, so the one before counts too.
static void mark_crash(struct survey *survey, const struct leftover *crash, enum turn turn)
{
	EACH_LEFTOVER (each, survey)
		if (each->id == crash->id && !each->parts.snapshot && each->file + 1 >= crash->file)
			each->turn = turn;
}

static const struct leftover *find_longest_crash(const struct survey *survey, uint64_t after_ns)
{
	const struct leftover *crash = NULL;

	EACH_LEFTOVER (each, survey)
		if (each->size && each->is_crash && each->real_ns > after_ns &&
		    (!crash || each->lived_ns > crash->lived_ns))
			crash = each;
	return crash;
}

// The crash that began a loop ran longer than all later ones, though perhaps not than all earlier.
static void mark_long_crashes(struct survey *survey)
{
	const struct leftover *crash = find_longest_crash(survey, 0);

	for (enum turn turn = TURN_LAST; crash; turn = TURN_EVIDENCE) {
		mark_crash(survey, crash, turn);
		crash = find_longest_crash(survey, crash->real_ns);
	}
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
	if (crash)
		mark_crash(survey, crash, TURN_LAST);
}

static void mark_newest_snapshot(struct survey *survey)
{
	struct leftover *newest = NULL;

	EACH_LEFTOVER (each, survey)
		if (each->size && each->parts.snapshot &&
		    (!newest || each->real_ns > newest->real_ns))
			newest = each;
	if (newest)
		newest->turn = TURN_LAST;
}

static bool goes_before(const struct leftover *one, const struct leftover *other)
{
	if (one->turn != other->turn)
		return one->turn < other->turn;
	if (one->id == other->id && one->file && other->file)
		return one->file < other->file;
	return one->real_ns < other->real_ns;
}

// Moves the one at @at down to its place.
static void sift(struct survey *survey, size_t at)
{
	struct leftover **heap = (void *)survey->heap.data;
	size_t count = survey->heap.size / sizeof(void *);

	for (size_t below; (below = 2 * at + 1) < count; at = below) {
		struct leftover *moved = heap[at];

		below += below + 1 < count && goes_before(heap[below + 1], heap[below]);
		if (!goes_before(heap[below], moved))
			break;
		heap[at] = heap[below];
		heap[below] = moved;
	}
}

static bool stays_besides(const struct survey *survey, const struct leftover *leftover)
{
	return leftover->turn == TURN_LAST && survey->retention.is_default;
}

static void rank(struct survey *survey)
{
	survey->total = 0;
	if (survey->list.failed || survey->names.failed || survey->spared.failed)
		return;
	EACH_LEFTOVER (each, survey)
		if (is_spared(survey, each->id))
			each->size = 0;
	mark_long_crashes(survey);
	mark_latest_crash(survey);
	mark_newest_snapshot(survey);
	EACH_LEFTOVER (each, survey) {
		if (!each->size || stays_besides(survey, each))
			continue;
		if (each->size > survey->retention.size)
			each->turn = TURN_OVERSIZED;
		survey->total += each->size;
		buffer_put(&survey->heap, &each, sizeof(void *));
	}
	for (size_t at = survey->heap.size / sizeof(void *) / 2; at--;)
		sift(survey, at);
}

static struct leftover *take_next(struct survey *survey)
{
	struct leftover **heap = (void *)survey->heap.data, *next = heap[0];

	survey->heap.size -= sizeof(void *);
	heap[0] = heap[survey->heap.size / sizeof(void *)];
	sift(survey, 0);
	return next;
}

static struct leftover *find_first_trace(const struct survey *survey, uint64_t run)
{
	EACH_LEFTOVER (each, survey)
		if (each->run == run && !each->parts.pid && is_newest_file(&each->parts))
			return each;
	return NULL;
}

// Tells the first trace of an earlier run of its child.
static void tell_earlier_run(struct survey *survey, uint64_t run, struct text entry)
{
	char path[PATH_MAX];
	struct stat status;

	if (survey->told_run != run)
		survey->told = find_first_trace(survey, run);
	survey->told_run = run;
	if (!survey->told || !survey->told->size)
		return;
	output_path_aside(survey->retention.target, first_name(survey), run,
			  survey->told->parts.is_finished, path);
	if (recover_trace(path, NULL, entry) < 0 || stat(path, &status) ||
	    stays_besides(survey, survey->told))
		return;

	uint64_t growth = max_u64(size_on_disk(&status), survey->told->size) - survey->told->size;

	survey->told->size += growth;
	survey->total += growth;
}

// The name may have become another file's since it was listed. And if a later run has taken the
// path, it has renamed the living processes' files, so the list may lack some of those.
static bool remove_file(struct survey *survey, const struct leftover *leftover)
{
	AUTO_CLOSE int folder = output_path_lock(survey->retention.target);
	const char *name = name_of(survey, leftover);
	struct occupant found;

	if (folder < 0 || find_first_id(survey) != survey->first_id) {
		survey->total = 0;
		return false;
	}
	occupant_inspect(folder, name, &found);
	return found.kind == OCCUPANT_TRACE && found.info.id == leftover->id &&
	       !unlinkat(folder, name, 0);
}

static void remove_next(struct survey *survey, struct buffer *entries)
{
	AUTO_BUFFER struct buffer entry = { 0 };
	struct leftover *next = take_next(survey);
	struct child_entry child = { next->id, next->parts.pid, CHILD_REMOVED };
	bool is_own = next->run == survey->retention.target->run;

	survey->total -= next->size;
	next->size = 0;
	if (!remove_file(survey, next) || !next->parts.pid || !is_newest_file(&next->parts))
		return;
	entry_put(is_own ? entries : &entry, ENTRY_CHILD, &child);
	if (!is_own)
		tell_earlier_run(survey, next->run, buffer_text(&entry));
}

void survey_begin(struct survey *survey, struct retention retention)
{
	int folder = retention.size == RETAIN_ALL ? -1 : output_path_lock(retention.target);

	*survey = (struct survey){ .retention = retention, .folder.fd = folder };
	if (folder < 0)
		return;
	survey->stage = SURVEY_SIZING;
	survey->first_id = find_first_id(survey);
	flock(folder, LOCK_UN);
}

// By names and sizes alone, which is much cheaper than opening each.
static void size_next(struct survey *survey)
{
	const char *name = folder_next(&survey->folder);

	if (!name) {
		survey_end(survey);
		return;
	}
	survey->total += size_by_name(survey, name);
	if (survey->total <= survey->retention.size)
		return;
	lseek(survey->folder.fd, 0, SEEK_SET);
	survey->folder = (struct folder){ .fd = survey->folder.fd };
	survey->stage = SURVEY_LISTING;
}

static void list_next(struct survey *survey)
{
	const char *name = folder_next(&survey->folder);

	if (name) {
		consider(survey, name);
		return;
	}
	rank(survey);
	survey->stage = SURVEY_REMOVING;
}

bool survey_step(struct survey *survey, struct buffer *entries)
{
	if (survey->stage == SURVEY_SIZING)
		size_next(survey);
	else if (survey->stage == SURVEY_LISTING)
		list_next(survey);
	else if (survey->total > survey->retention.size && survey->heap.size)
		remove_next(survey, entries);
	else
		survey_end(survey);
	return survey->stage != SURVEY_OVER;
}

void survey_end(struct survey *survey)
{
	if (survey->stage == SURVEY_OVER)
		return;
	close(survey->folder.fd);
	buffer_deinit(&survey->list);
	buffer_deinit(&survey->names);
	buffer_deinit(&survey->spared);
	buffer_deinit(&survey->heap);
	*survey = (struct survey){ 0 };
}

void retention_enforce(struct retention retention, struct buffer *entries)
{
	struct survey survey;

	survey_begin(&survey, retention);
	while (survey_step(&survey, entries))
		;
}
