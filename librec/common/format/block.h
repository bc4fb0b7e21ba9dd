// A trace file is a signature and then blocks. A block is a header, a head and a body, each with
// its own checksum, so that a reader can seek by heads alone and pick up again after damage.
#pragma once

#include "common/format/schema.h"

#define TRACE_MAGIC "\x89RTRACE\n"
#define TRACE_MAGIC_SIZE 8

#define FORMAT_VERSION 2
#define SIGNATURE_SIZE 12
#define BLOCK_HEADER_SIZE 28
#define BLOCK_PART_MAX (128u << 20)

enum block_type {
	BLOCK_PROCESS = 1,
	BLOCK_LOG,
	BLOCK_CHUNK,
	BLOCK_ENDING,
};

// The signature and the first block.
void block_put_start(struct buffer *out, const struct process_info *info);
void block_put_ending(struct buffer *out, const struct ending *ending);
void block_put(struct buffer *out, enum block_type type, const struct schema *schema,
	       const void *head, struct text body);

// The first @size bytes of a file, followed by @tail.
struct block_input {
	int fd;
	uint64_t size;
	struct text tail;
};

// Takes the file's present size. Return: 0, or a negative errno; -ESPIPE if it is no regular file.
int block_input_init(struct block_input *input, int fd);

struct block {
	uint32_t type;
	uint64_t offset, next;
	struct text head; // in the scratch buffer that it was read into
	uint32_t body_size, body_crc;
};

enum block_result {
	BLOCK_OK,
	BLOCK_NONE,    // the input ends here
	BLOCK_CUT,     // it ends within the block
	BLOCK_DAMAGED, // `next` is where to go on
};

// Return: whether @bytes begin with a sound header. `next` is the block's size, and `head` is
// unchecked, and empty unless it is in @bytes.
bool block_peek(struct text bytes, struct block *block);

// Reads and checks the header and the head.
enum block_result block_read(const struct block_input *input, uint64_t offset,
			     struct buffer *scratch, struct block *block);
// Reads the body into @body, and returns whether it is sound.
bool block_read_body(const struct block_input *input, const struct block *block,
		     struct buffer *body);

enum start_result {
	START_OK,
	START_EMPTY,
	START_FOREIGN,
	START_NEWER, // info->id holds the version
	START_DAMAGED,
};

// Reads the signature and the first block, into @scratch. @next is the offset of the second.
enum start_result block_read_start(const struct block_input *input, struct buffer *scratch,
				   struct process_info *info, uint64_t *next);

// Whether the input's last block is an ending.
bool block_read_ending(const struct block_input *input, struct ending *ending);
