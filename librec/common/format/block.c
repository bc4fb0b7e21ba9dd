#include "common/format/block.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/crc.h"
#include "common/base/file.h"

#define SYNC "\xb7RBK"
#define ENDING_BLOCK_MAX 256

struct block_frame {
	char sync[4];
	uint32_t type;
	uint32_t head_size, body_size;
	uint32_t head_crc, body_crc;
	uint32_t crc; // of the members above
};

static uint32_t frame_crc(const struct block_frame *frame)
{
	return crc_of((struct text){ (const char *)frame, offsetof(struct block_frame, crc) });
}

static bool frame_is_sound(const struct block_frame *frame)
{
	return !memcmp(frame->sync, SYNC, sizeof(frame->sync)) && frame->crc == frame_crc(frame) &&
	       frame->head_size <= BLOCK_PART_MAX && frame->body_size <= BLOCK_PART_MAX;
}

void block_put(struct buffer *out, enum block_type type, const struct schema *schema,
	       const void *head, struct text body)
{
	struct block_frame frame = { .type = type, .body_size = (uint32_t)body.size };
	size_t start = out->size;

	buffer_put(out, &frame, sizeof(frame));
	schema_put(out, schema, head);
	buffer_put(out, body.data, body.size);
	if (out->failed)
		return;
	memcpy(frame.sync, SYNC, sizeof(frame.sync));
	frame.head_size = (uint32_t)(out->size - start - sizeof(frame) - body.size);
	frame.head_crc =
		crc_of((struct text){ (char *)out->data + start + sizeof(frame), frame.head_size });
	frame.body_crc = crc_of(body);
	frame.crc = frame_crc(&frame);
	memcpy(out->data + start, &frame, sizeof(frame));
}

void block_put_start(struct buffer *out, const struct process_info *info)
{
	uint32_t version = FORMAT_VERSION;

	buffer_put(out, TRACE_MAGIC, TRACE_MAGIC_SIZE);
	buffer_put(out, &version, sizeof(version));
	block_put(out, BLOCK_PROCESS, &process_info_schema, info, text_of(""));
}

void block_put_ending(struct buffer *out, const struct ending *ending)
{
	block_put(out, BLOCK_ENDING, &ending_schema, ending, text_of(""));
}

int source_init(struct source *source, int fd)
{
	struct stat status;

	*source = (struct source){ .fd = fd };
	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ESPIPE;
	source->size = (uint64_t)status.st_size;
	return 0;
}

static uint64_t source_size(const struct source *source)
{
	return source->size + source->tail.size;
}

static bool source_read(const struct source *source, uint64_t offset, void *data, size_t size)
{
	if (offset > source_size(source) || size > source_size(source) - offset)
		return false;
	size_t in_file = offset < source->size ? min_u64(size, source->size - offset) : 0;

	if (size > in_file)
		memcpy((char *)data + in_file,
		       source->tail.data + (offset + in_file - source->size), size - in_file);
	return !file_read(source->fd, data, in_file, offset);
}

static bool source_read_checked(const struct source *source, uint64_t offset, uint32_t size,
				uint32_t crc, struct buffer *to)
{
	to->size = 0;
	if (!buffer_reserve(to, size) || !source_read(source, offset, to->data, size))
		return false;
	to->size = size;
	return crc_of(buffer_text(to)) == crc;
}

// The offset of the first sound frame from @offset on, or the size of the source.
static uint64_t find_frame(const struct source *source, uint64_t offset)
{
	char window[4096];
	struct block_frame frame;

	while (offset + sizeof(frame) <= source_size(source)) {
		size_t size = min_u64(sizeof(window), source_size(source) - offset);
		size_t starts = size - sizeof(frame) + 1;

		if (!source_read(source, offset, window, size))
			break;
		for (char *at = window; (at = memchr(at, SYNC[0], starts - (size_t)(at - window)));
		     at++) {
			memcpy(&frame, at, sizeof(frame));
			if (frame_is_sound(&frame))
				return offset + (uint64_t)(at - window);
		}
		offset += starts;
	}
	return source_size(source);
}

bool block_peek(struct text bytes, struct block *block)
{
	struct cursor cur = cursor_of(bytes);
	struct block_frame frame;

	_Static_assert(sizeof(frame) == BLOCK_FRAME_SIZE, "see block.h");
	if (bytes.size < sizeof(frame))
		return false;
	memcpy(&frame, cursor_take(&cur, sizeof(frame)).data, sizeof(frame));
	*block =
		(struct block){ .type = frame.type,
				.next = sizeof(frame) + (uint64_t)frame.head_size + frame.body_size,
				.head = cursor_take(&cur, frame.head_size) };
	return frame_is_sound(&frame);
}

enum block_result block_read(const struct source *source, uint64_t offset, struct buffer *scratch,
			     struct block *block)
{
	struct block_frame frame;

	*block = (struct block){ .offset = offset, .next = source_size(source) };
	if (offset >= source_size(source))
		return BLOCK_NONE;
	if (!source_read(source, offset, &frame, sizeof(frame)))
		return BLOCK_CUT;
	if (!frame_is_sound(&frame)) {
		block->next = find_frame(source, offset + 1);
		return BLOCK_DAMAGED;
	}
	uint64_t next = offset + sizeof(frame) + frame.head_size + frame.body_size;

	if (next > source_size(source))
		return BLOCK_CUT;
	block->next = next;
	if (!source_read_checked(source, offset + sizeof(frame), frame.head_size, frame.head_crc,
				 scratch))
		return BLOCK_DAMAGED;
	block->type = frame.type;
	block->head = buffer_text(scratch);
	block->body_size = frame.body_size;
	block->body_crc = frame.body_crc;
	return BLOCK_OK;
}

bool block_read_body(const struct source *source, const struct block *block, struct buffer *body)
{
	return source_read_checked(source, block->next - block->body_size, block->body_size,
				   block->body_crc, body);
}

enum start_result block_read_start(const struct source *source, struct buffer *scratch,
				   struct process_info *info, uint64_t *next)
{
	char signature[SIGNATURE_SIZE];
	size_t size = min_u64(sizeof(signature), source_size(source));
	struct block block;
	uint32_t version;

	if (!size)
		return START_EMPTY;
	if (!source_read(source, 0, signature, size) ||
	    memcmp(signature, TRACE_MAGIC, min_u64(size, TRACE_MAGIC_SIZE)) != 0)
		return START_FOREIGN;
	if (size < sizeof(signature))
		return START_DAMAGED;
	memcpy(&version, signature + TRACE_MAGIC_SIZE, sizeof(version));
	if (version > FORMAT_VERSION) {
		info->id = version;
		return START_NEWER;
	}
	if (!version || block_read(source, SIGNATURE_SIZE, scratch, &block) != BLOCK_OK ||
	    block.type != BLOCK_PROCESS || !schema_get(block.head, &process_info_schema, info))
		return START_DAMAGED;
	*next = block.next;
	return START_OK;
}

bool block_read_ending(const struct source *source, struct ending *ending)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	uint64_t size = source_size(source);
	struct block block;

	for (uint64_t at = size - min_u64(size, ENDING_BLOCK_MAX);
	     (at = find_frame(source, at)) < size; at++)
		if (block_read(source, at, &scratch, &block) == BLOCK_OK &&
		    block.type == BLOCK_ENDING && block.next == size)
			return schema_get(block.head, &ending_schema, ending);
	return false;
}
