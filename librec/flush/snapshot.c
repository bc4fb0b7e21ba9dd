#include "flush/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/folder.h"
#include "common/format/block.h"
#include "common/ringfile/store.h"

#define WRITE_SIZE (256u << 10)
#define NUMBER_MAX 1000000

// The trace's path without its suffix, then "-snapshot-", @number and @suffix.
static bool name(char path[PATH_MAX], const struct sink *trace, int number, const char *suffix)
{
	struct text stem = text_of(trace->path);
	size_t size = strlen(TRACE_SUFFIX);

	if (stem.size > size && !strcmp(stem.data + stem.size - size, TRACE_SUFFIX))
		stem.size -= size;
	return snprintf(path, PATH_MAX, "%.*s-snapshot-%d%s", (int)stem.size, stem.data, number,
			suffix) < PATH_MAX;
}

static void write_pending(struct snapshot *snapshot)
{
	if (!snapshot->error)
		snapshot->error =
			snapshot->pending.failed
				? -ENOMEM
				: sink_write(&snapshot->file, buffer_text(&snapshot->pending));
	snapshot->pending.size = 0;
}

static int create(struct snapshot *snapshot)
{
	const struct sink *trace = snapshot->trace;
	char path[PATH_MAX];

	if (!trace->is_file)
		return -ENOTDIR;
	if (!name(path, trace, 0, ".part"))
		return -ENAMETOOLONG;
	unlink(path); // left by a run that died at it
	return sink_create(&snapshot->file, path);
}

void snapshot_begin(struct snapshot *snapshot, const struct sink *trace, struct encoder *encoder,
		    struct text start, struct text entries)
{
	*snapshot =
		(struct snapshot){ .trace = trace,
				   .file = { .fd = -1, .private_table = trace->private_table } };
	snapshot->error = create(snapshot);
	buffer_put(&snapshot->pending, start.data, start.size);
	encoder_put_log(encoder, entries, entries.size);
	buffer_put(&snapshot->pending, encoder->out.data, encoder->out.size);
	encoder->out.size = 0;
}

void snapshot_add_entries(struct snapshot *snapshot, struct encoder *encoder, struct text entries)
{
	encoder_put_log(encoder, entries, 0);
	buffer_put(&snapshot->pending, encoder->out.data, encoder->out.size);
	encoder->out.size = 0;
}

static bool is_last_chunk(const struct snapshot *snapshot, const struct chunk_head *head)
{
	return head->ring < snapshot->last_chunks.size / sizeof(uint64_t) &&
	       head->ring_end ==
		       load_u64(snapshot->last_chunks.data + head->ring * sizeof(uint64_t));
}

static bool is_too_old(const struct snapshot *snapshot, struct text bytes)
{
	struct chunk_head head;
	struct block block;

	return block_peek(bytes, &block) && schema_get(block.head, &chunk_head_schema, &head) &&
	       head.end < snapshot->from_ns && !is_last_chunk(snapshot, &head);
}

void snapshot_copy(struct snapshot *snapshot, uint64_t upto)
{
	while (!snapshot->error && snapshot->pos < min_u64(upto, snapshot->end)) {
		uint64_t size = store_block_size(snapshot->circle, snapshot->pos);
		uint8_t *to = size && size <= snapshot->end - snapshot->pos
				      ? buffer_reserve(&snapshot->pending, size)
				      : NULL;

		if (!to) {
			snapshot->error = snapshot->pending.failed ? -ENOMEM : -EBADMSG;
			break;
		}
		store_read(snapshot->circle, snapshot->pos, size, to);
		if (!is_too_old(snapshot, (struct text){ (char *)to, size }))
			snapshot->pending.size += size;
		snapshot->pos += size;
		if (snapshot->pending.size >= WRITE_SIZE)
			write_pending(snapshot);
	}
	if (snapshot->error)
		snapshot->pos = snapshot->end;
}

int snapshot_highest_number(const struct output_path *target)
{
	AUTO_CLOSE int fd = output_path_lock(target);
	struct folder list = { .fd = fd };
	struct name_parts parts;
	uint64_t highest = 0;

	// Half of the numbers stay free, whatever a file is called.
	for (const char *file; fd >= 0 && (file = folder_next(&list));)
		if (name_parts_read(&parts, base_name(target->path), file) && !parts.is_aside &&
		    !parts.pid && parts.snapshot < NUMBER_MAX / 2)
			highest = max_u64(highest, parts.snapshot);
	return (int)highest;
}

// An earlier run's snapshots are never replaced.
static int find_name(const struct sink *trace, int number, char path[PATH_MAX])
{
	for (; number < NUMBER_MAX; number++) {
		if (!name(path, trace, number, TRACE_SUFFIX))
			return -ENAMETOOLONG;
		if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW))
			return number;
	}
	return -EEXIST;
}

int snapshot_end(struct snapshot *snapshot, int number, char path[PATH_MAX])
{
	number = find_name(snapshot->trace, number, path);
	if (number < 0 && !snapshot->error)
		snapshot->error = number;
	snapshot->ending.kind = ENDING_SNAPSHOT;
	snapshot->ending.status = (uint64_t)number;
	buffer_put(&snapshot->pending, snapshot->state_chunks->data, snapshot->state_chunks->size);
	block_put_ending(&snapshot->pending, &snapshot->ending);
	write_pending(snapshot);
	buffer_deinit(&snapshot->pending);
	sink_close(&snapshot->file);
	if (!snapshot->error && rename(snapshot->file.path, path))
		snapshot->error = -errno;
	if (snapshot->error && snapshot->file.path[0])
		unlink(snapshot->file.path);
	return snapshot->error ? snapshot->error : number;
}
