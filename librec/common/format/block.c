#include "common/format/block.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/crc.h"
#include "common/base/file.h"

#define SYNC "\xb7RBK"
#define ENDING_BLOCK_MAX 512

struct block_header {
	char sync[4];
	uint32_t type;
	uint32_t head_size, body_size;
	uint32_t head_crc, body_crc;
	uint32_t crc; // of the members above
};

static uint32_t header_crc(const struct block_header *header)
{
	return crc_of((struct text){ (const char *)header, offsetof(struct block_header, crc) });
}

static bool header_is_sound(const struct block_header *header)
{
	return !memcmp(header->sync, SYNC, sizeof(header->sync)) &&
	       header->crc == header_crc(header) && header->head_size <= BLOCK_PART_MAX &&
	       header->body_size <= BLOCK_PART_MAX;
}

void block_put(struct buffer *out, enum block_type type, const struct schema *schema,
	       const void *head, struct text body)
{
	struct block_header header = { .type = type, .body_size = (uint32_t)body.size };
	size_t start = out->size;

	buffer_put(out, &header, sizeof(header));
	schema_put(out, schema, head);
	buffer_put(out, body.data, body.size);
	if (out->failed)
		return;
	memcpy(header.sync, SYNC, sizeof(header.sync));
	header.head_size = (uint32_t)(out->size - start - sizeof(header) - body.size);
	header.head_crc = crc_of(
		(struct text){ (char *)out->data + start + sizeof(header), header.head_size });
	header.body_crc = crc_of(body);
	header.crc = header_crc(&header);
	memcpy(out->data + start, &header, sizeof(header));
}

void block_put_start(struct buffer *out, const struct process_info *info)
{
	// The lowest that will do, so that older readers can open as much as they can.
	uint32_t version = info->adaptive ? FORMAT_VERSION : 1;
	struct process_info stored = *info;

	// Release 0.1.0 expects the oldest chunks to be missing only from a flight recorder.
	if (info->file)
		stored.keep = info->file > 1 ? info->rotate_size : 0;
	buffer_put(out, TRACE_MAGIC, TRACE_MAGIC_SIZE);
	buffer_put(out, &version, sizeof(version));
	block_put(out, BLOCK_PROCESS, &process_info_schema, &stored, text_of(""));
}

void block_put_ending(struct buffer *out, const struct ending *ending)
{
	block_put(out, BLOCK_ENDING, &ending_schema, ending, text_of(""));
}

int block_input_init(struct block_input *input, int fd)
{
	struct stat status;

	*input = (struct block_input){ .fd = fd };
	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ESPIPE;
	input->size = (uint64_t)status.st_size;
	return 0;
}

static uint64_t input_size(const struct block_input *input)
{
	return input->size + input->tail.size;
}

static bool input_read(const struct block_input *input, uint64_t offset, void *data, size_t size)
{
	if (offset > input_size(input) || size > input_size(input) - offset)
		return false;
	size_t in_file = offset < input->size ? min_u64(size, input->size - offset) : 0;

	if (size > in_file)
		memcpy((char *)data + in_file, input->tail.data + (offset + in_file - input->size),
		       size - in_file);
	return !file_read(input->fd, data, in_file, offset);
}

static bool input_read_checked(const struct block_input *input, uint64_t offset, uint32_t size,
			       uint32_t crc, struct buffer *to)
{
	to->size = 0;
	if (!buffer_reserve(to, size) || !input_read(input, offset, to->data, size))
		return false;
	to->size = size;
	return crc_of(buffer_text(to)) == crc;
}

// The offset of the first sound header from @offset on, or the size of the input.
static uint64_t find_header(const struct block_input *input, uint64_t offset)
{
	char window[4096];
	struct block_header header;

	while (offset + sizeof(header) <= input_size(input)) {
		size_t size = min_u64(sizeof(window), input_size(input) - offset);
		size_t starts = size - sizeof(header) + 1;

		if (!input_read(input, offset, window, size))
			break;
		for (char *at = window; (at = memchr(at, SYNC[0], starts - (size_t)(at - window)));
		     at++) {
			memcpy(&header, at, sizeof(header));
			if (header_is_sound(&header))
				return offset + (uint64_t)(at - window);
		}
		offset += starts;
	}
	return input_size(input);
}

bool block_peek(struct text bytes, struct block *block)
{
	struct cursor cur = cursor_of(bytes);
	struct block_header header;

	_Static_assert(sizeof(header) == BLOCK_HEADER_SIZE, "see block.h");
	if (bytes.size < sizeof(header))
		return false;
	memcpy(&header, cursor_take(&cur, sizeof(header)).data, sizeof(header));
	*block = (struct block){ .type = header.type,
				 .next = sizeof(header) + (uint64_t)header.head_size +
					 header.body_size,
				 .head = cursor_take(&cur, header.head_size) };
	return header_is_sound(&header);
}

enum block_result block_read(const struct block_input *input, uint64_t offset,
			     struct buffer *scratch, struct block *block)
{
	struct block_header header;

	*block = (struct block){ .offset = offset, .next = input_size(input) };
	if (offset >= input_size(input))
		return BLOCK_NONE;
	if (!input_read(input, offset, &header, sizeof(header)))
		return BLOCK_CUT;
	if (!header_is_sound(&header)) {
		block->next = find_header(input, offset + 1);
		return BLOCK_DAMAGED;
	}
	uint64_t next = offset + sizeof(header) + header.head_size + header.body_size;

	if (next > input_size(input))
		return BLOCK_CUT;
	block->next = next;
	if (!input_read_checked(input, offset + sizeof(header), header.head_size, header.head_crc,
				scratch))
		return BLOCK_DAMAGED;
	block->type = header.type;
	block->head = buffer_text(scratch);
	block->body_size = header.body_size;
	block->body_crc = header.body_crc;
	return BLOCK_OK;
}

bool block_read_body(const struct block_input *input, const struct block *block,
		     struct buffer *body)
{
	return input_read_checked(input, block->next - block->body_size, block->body_size,
				  block->body_crc, body);
}

enum start_result block_read_start(const struct block_input *input, struct buffer *scratch,
				   struct process_info *info, uint64_t *next)
{
	char signature[SIGNATURE_SIZE];
	size_t size = min_u64(sizeof(signature), input_size(input));
	struct block block;
	uint32_t version;

	if (!size)
		return START_EMPTY;
	if (!input_read(input, 0, signature, size) ||
	    memcmp(signature, TRACE_MAGIC, min_u64(size, TRACE_MAGIC_SIZE)) != 0)
		return START_FOREIGN;
	if (size < sizeof(signature))
		return START_DAMAGED;
	memcpy(&version, signature + TRACE_MAGIC_SIZE, sizeof(version));
	if (version > FORMAT_VERSION) {
		info->id = version;
		return START_NEWER;
	}
	if (!version || block_read(input, SIGNATURE_SIZE, scratch, &block) != BLOCK_OK ||
	    block.type != BLOCK_PROCESS || !schema_get(block.head, &process_info_schema, info))
		return START_DAMAGED;
	if (info->file)
		info->keep = 0; // see block_put_start()
	*next = block.next;
	return START_OK;
}

bool block_read_ending(const struct block_input *input, struct ending *ending)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	uint64_t size = input_size(input);
	struct block block;

	for (uint64_t at = size - min_u64(size, ENDING_BLOCK_MAX);
	     (at = find_header(input, at)) < size; at++)
		if (block_read(input, at, &scratch, &block) == BLOCK_OK &&
		    block.type == BLOCK_ENDING && block.next == size)
			return schema_get(block.head, &ending_schema, ending);
	return false;
}
