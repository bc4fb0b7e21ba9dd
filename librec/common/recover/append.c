#include "common/recover/append.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/encode/encoder.h"
#include "common/recover/read_rings.h"
#include "common/ringfile/layout.h"

#define OTHER_RECOVERY_MS 10000

static int append(int fd, uint64_t offset, struct text bytes)
{
	if (ftruncate(fd, (off_t)offset) || lseek(fd, (off_t)offset, SEEK_SET) < 0)
		return -errno;
	return file_write(fd, bytes);
}

// Adds the last blocks: @entries, then @ending with what is @known.
static int close_trace(int fd, uint64_t offset, struct ending ending, const struct ending *known,
		       struct text entries)
{
	struct encoder encoder;
	int err = -ENOMEM;

	if (known && ending.kind != ENDING_STOPPED) {
		ending.kind = known->kind;
		ending.status = known->status;
		if (ending.recovered)
			ending.end_ns = max_u64(ending.end_ns, known->end_ns);
	}
	if (encoder_init(&encoder, TIMING_NONE)) {
		encoder_put_log(&encoder, entries, 0);
		block_put_ending(&encoder.out, &ending);
		if (!encoder_failed(&encoder))
			err = append(fd, offset, buffer_text(&encoder.out));
	}
	encoder_deinit(&encoder);
	// Half a block must not hide an ending that was there before. The first error says more.
	if (err)
		(void)!ftruncate(fd, (off_t)offset);
	return err;
}

// Whether @fd is the trace @id. If so, @input is set up for it.
static bool is_trace(int fd, uint64_t id, struct block_input *input)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	uint64_t next;

	return fd >= 0 && !block_input_init(input, fd) &&
	       block_read_start(input, &scratch, &info, &next) == START_OK && info.id == id;
}

bool rings_have_trace(const struct ring_file_header *header)
{
	AUTO_CLOSE int fd = open(header->trace_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return is_trace(fd, header->id, &(struct block_input){ 0 });
}

// Recovering a copy of a trace leaves the rings to the original.
static void remove_rings(int fd, const struct process_info *info, const struct ring_file *rings)
{
	const struct ring_file_header *header = (const void *)rings->bytes.data;
	struct block_input input;
	struct stat ours, theirs;
	char path[PATH_MAX];

	text_copy(path, sizeof(path), (struct text){ header->trace_path, sizeof(path) });

	AUTO_CLOSE int other = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (!is_trace(other, info->id, &input) || fstat(fd, &ours) || fstat(other, &theirs) ||
	    (ours.st_ino == theirs.st_ino && ours.st_dev == theirs.st_dev) ||
	    block_read_ending(&input, &(struct ending){ 0 }))
		unlink(rings->path);
}

static int append_rings(struct block_input *input, const struct process_info *info,
			const struct ring_file *rings, const struct ending *known,
			struct text entries)
{
	struct recovered recovered;
	int err = rings_read(input, info, rings->bytes, &recovered);
	AUTO_BUFFER struct buffer blocks = recovered.blocks;

	if (!err)
		err = append(input->fd, recovered.whole_size, buffer_text(&blocks));
	if (!err)
		err = close_trace(input->fd, recovered.whole_size + blocks.size, recovered.ending,
				  known, entries);
	return err ? err : RECOVERY_DONE;
}

int recover_trace(const char *path, const struct ending *known, struct text entries)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	struct process_info info;
	struct ring_file rings;
	struct block_input input;
	struct ending ending;
	uint64_t next;

	if (fd < 0)
		return -errno;
	if (file_is_locked(fd, LOCK_RECORDING))
		return RECOVERY_RUNNING;
	if (!file_lock(fd, LOCK_RECOVERING, OTHER_RECOVERY_MS))
		return -EBUSY;
	int result = block_input_init(&input, fd);

	if (result)
		return result;
	if (block_read_start(&input, &scratch, &info, &next) != START_OK)
		return -EBADMSG;

	bool is_closed = block_read_ending(&input, &ending);

	// The rings, and how the process ended, belong to a later file.
	if (is_closed && ending.kind == ENDING_ROTATED)
		return entries.size ? close_trace(fd, input.size, ending, NULL, entries) : 0;

	bool has_rings = ring_file_open(&rings, &info, path);

	if (is_closed) {
		if ((known && ending.kind != ENDING_STOPPED) || entries.size)
			result = close_trace(fd, input.size, ending, known, entries);
		result = result ? result : RECOVERY_NOT_NEEDED;
	} else if (!has_rings) {
		return RECOVERY_NO_RINGS;
	} else {
		result = rings.running ? RECOVERY_RUNNING
				       : append_rings(&input, &info, &rings, known, entries);
	}
	if (has_rings && result >= 0 && !rings.running)
		remove_rings(fd, &info, &rings);
	ring_file_close(&rings);
	return result;
}
