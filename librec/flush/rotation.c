#include "flush/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/format/block.h"
#include "common/output/occupant.h"
#include "flush/idle_threads.h"

static bool is_at(const struct sink *sink, const char *path)
{
	struct stat status;

	return !lstat(path, &status) && status.st_dev == sink->device &&
	       status.st_ino == sink->inode;
}

// A later run may have set this one aside. Return: 1 if the file is at sink->path, 0 if nothing is
// there because somebody has removed it, or a negative errno.
static int find_own_file(struct sink *sink, const struct output_path *target)
{
	char aside[PATH_MAX];

	if (is_at(sink, sink->path))
		return 1;
	if (strncmp(sink->path, target->path, (size_t)stem_size(target->path)) == 0) {
		output_path_aside(target, base_name(sink->path), target->run, false, aside);
		if (is_at(sink, aside))
			return text_copy(sink->path, PATH_MAX, text_of(aside));
	}
	if (!faccessat(AT_FDCWD, sink->path, F_OK, AT_SYMLINK_NOFOLLOW))
		return -EEXIST;
	return errno == ENOENT ? 0 : -errno;
}

// A process that has given up its privileges can no longer read the files that it made before.
static bool is_of_earlier_user(const struct rotation *rotation, const char *path)
{
	struct stat status;

	return rotation->user != geteuid() && !lstat(path, &status) && S_ISREG(status.st_mode) &&
	       status.st_uid == rotation->user && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS);
}

static void remove_file(const struct rotation *rotation, const char *trace, uint64_t id,
			uint64_t number)
{
	struct occupant found;
	char path[PATH_MAX];

	if (!rotated_path(path, trace, number))
		return;
	occupant_inspect(AT_FDCWD, path, &found);
	if (found.kind == OCCUPANT_TRACE ? found.info.id == id : is_of_earlier_user(rotation, path))
		unlink(path);
}

// Gives the present file its numbered name as well. What another run has left there is set aside.
static int keep_file(const char *trace, const struct output_path *target, uint64_t number)
{
	char path[PATH_MAX], aside[PATH_MAX];
	struct occupant found;

	if (!rotated_path(path, trace, number))
		return -ENAMETOOLONG;
	occupant_inspect(AT_FDCWD, path, &found);
	if (found.kind == OCCUPANT_TRACE && is_rotated_from(target->path, path)) {
		output_path_aside(target, base_name(path), found.info.run, false, aside);
		renameat2(AT_FDCWD, path, AT_FDCWD, aside, RENAME_NOREPLACE);
	}
	if (!link(trace, path))
		return 0;
	// Without hard links, the trace's path is empty for a moment.
	return errno == EEXIST || rename(trace, path) ? -errno : 0;
}

static int write_start(struct rounds *rounds, struct sink *next, const struct process_info *info)
{
	AUTO_BUFFER struct buffer start = { 0 };
	struct encoder *encoder = rounds_encoder(rounds);
	struct text entries = output_log(&rounds->output, 0);

	// The rest follows as usual.
	entries.size = min_u64(entries.size, rounds->output.log_written);
	block_put_start(&start, info);
	encoder_put_log(encoder, entries, entries.size);
	buffer_put(&start, encoder->out.data, encoder->out.size);
	encoder->out.size = 0;
	idle_threads_repeat(rounds, &start);
	file_lock(next->fd, LOCK_RECORDING, 0);
	return start.failed || encoder_failed(encoder) ? -ENOMEM
						       : sink_write(next, buffer_text(&start));
}

// Puts @next, the file that @info describes, at the trace's path.
static int replace_file(struct rounds *rounds, const struct rotation *rotation, struct sink *next,
			const struct process_info *info)
{
	const struct output_path *target = rotation->target;
	AUTO_CLOSE int folder = output_path_lock(target);
	struct sink *sink = rounds->output.sink;
	int is_there = find_own_file(sink, target);
	char draft[PATH_MAX];

	if (folder < 0 || is_there < 0)
		return folder < 0 ? folder : is_there;
	if (!rotated_draft_path(draft, sink->path))
		return -ENAMETOOLONG;
	if (info->file > info->rotate_count)
		remove_file(rotation, sink->path, info->id, info->file - info->rotate_count);
	unlink(draft); // left by a run that died at it

	int err = sink_create(next, draft);

	if (err)
		return err;
	err = write_start(rounds, next, info);
	if (!err && is_there && info->rotate_count > 1)
		err = keep_file(sink->path, target, info->file - 1);
	if (!err && rename(draft, sink->path))
		err = -errno;
	if (err) {
		unlink(draft);
		sink_close(next);
	}
	return err;
}

static void close_file(struct rounds *rounds)
{
	struct ending ending = { .kind = ENDING_ROTATED,
				 .end_ns = rounds_encoder(rounds)->timescale.latest.ns };
	AUTO_BUFFER struct buffer block = { 0 };
	struct output *output = &rounds->output;

	ring_file_account(rounds->mapping->header, &ending);
	block_put_ending(&block, &ending);
	output_fail(output, block.failed ? -ENOMEM : sink_write(output->sink, buffer_text(&block)));
}

void rotation_tend(const struct rotation *rotation, struct rounds *rounds)
{
	struct sink *sink = rounds->output.sink;

	if (!rounds->due_count || !output_file_is_full(&rounds->output))
		return;
	// Or a quiet thread would lag by up to a tick, and the file would show it in the wrong
	// span.
	rounds_take_quiet(rounds, sink->size + rounds->output.file_limit / 8);
	if (rounds->mapping->header->error)
		return;

	AUTO_BUFFER struct buffer scratch = { 0 };
	struct block_input first = { .fd = -1, .tail = buffer_text(&rotation->start) };
	struct sink next = { .fd = -1, .private_table = sink->private_table };
	struct process_info info = { 0 };
	int err = -ENOMEM;

	if (block_read_start(&first, &scratch, &info, &(uint64_t){ 0 }) == START_OK) {
		info.file += rounds->output.rotations + 1;
		err = replace_file(rounds, rotation, &next, &info);
	}
	if (err) {
		if (sink->size >= info.rotate_size * info.rotate_count)
			output_fail(&rounds->output, err);
		rounds->output.file_limit = sink->size + info.rotate_size / 4;
		return;
	}
	close_file(rounds);
	sink_replace(sink, &next);
	rounds->output.file_size = sink->size;
	rounds->output.rotations++;
	// However many names there are, a file has room for events.
	rounds->output.file_limit = max_u64(info.rotate_size, sink->size + sink->size / 2);
}
