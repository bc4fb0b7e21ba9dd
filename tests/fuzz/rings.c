// The input is a dead process's trace and its ring file, which is large and mostly zeroes:
//
//	u32 the ring file's size
//	u32 a size, and the trace
//	any number of: u32 offset, u32 size, bytes
//
// The checksums of all blocks in it are mended first. What recovery makes is then replayed.
#include <sanitizer/asan_interface.h>

#include "common/base/crc.h"
#include "common/recover/read_rings.h"
#include "common/ringfile/layout.h"
#include "read/open.h"
#include "replay/replay.h"
#include "support.h"

#define IMAGE_MAX (16u << 20)
#define EVENTS_MAX 100000

static alignas(RING_FILE_ALIGN) char image[IMAGE_MAX];

static void mend_checksums(char *bytes, size_t size)
{
	uint32_t words[BLOCK_HEADER_SIZE / 4];

	for (char *at = bytes, *end = bytes + size;
	     (at = memmem(at, (size_t)(end - at), "\xb7RBK", 4)) && end - at >= BLOCK_HEADER_SIZE;
	     at++) {
		struct cursor cur = cursor_of((struct text){ at, (size_t)(end - at) });

		memcpy(words, cursor_take(&cur, sizeof(words)).data, sizeof(words));
		words[4] = crc_of(cursor_take(&cur, words[2]));
		words[5] = crc_of(cursor_take(&cur, words[3]));
		words[6] = crc_of((struct text){ (char *)words, 6 * sizeof(*words) });
		memcpy(at, words, sizeof(words));
	}
}

static uint32_t take_u32(struct cursor *cur)
{
	struct text bytes = cursor_take(cur, sizeof(uint32_t));
	uint32_t value = 0;

	if (bytes.size)
		memcpy(&value, bytes.data, sizeof(value));
	return value;
}

static void apply_patches(struct cursor patches, bool undo)
{
	while (patches.left) {
		uint32_t offset = take_u32(&patches) % IMAGE_MAX;
		struct text bytes = cursor_take(&patches, take_u32(&patches));
		size_t size = min_u64(bytes.size, IMAGE_MAX - offset);

		if (undo)
			memset(image + offset, 0, size);
		else
			memcpy(image + offset, bytes.data, size);
	}
}

// With no path for its rings, so that they are not looked for again.
static void replay_all(struct text trace, const struct recovered *recovered,
		       struct process_info info, uint64_t second_block)
{
	AUTO_BUFFER struct buffer whole = { 0 };

	info.rings = text_of("");
	block_put_start(&whole, &info);
	REQUIRE(recovered->whole_size >= second_block && recovered->whole_size <= trace.size);
	buffer_put(&whole, trace.data + second_block, recovered->whole_size - second_block);
	buffer_put(&whole, recovered->blocks.data, recovered->blocks.size);
	block_put_ending(&whole, &recovered->ending);

	struct run *run = run_open(
		(const char *[]){ scratch_fill(buffer_text(&whole))->path, NULL }, NULL, NULL);

	REQUIRE(run);
	struct walker walker = { 0 };
	struct replay *replay =
		replay_create(&walker, run, &(struct selection){ 0 }, REPLAY_BY_TIME);

	for (int i = 0; i < EVENTS_MAX && replay_next(replay); i++)
		;
	replay_destroy(replay);
	unpacker_deinit(&walker.unpacker);
	run_close(run);
}

static void recover(struct text trace, struct text rings)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	struct recovered recovered;
	struct block_input source;
	uint64_t next;

	REQUIRE(!block_input_init(&source, scratch_fill(trace)->fd));
	if (block_read_start(&source, &scratch, &info, &next) != START_OK)
		return;
	REQUIRE(!rings_read(&source, &info, rings, &recovered));
	if (!recovered.has_ending)
		replay_all(trace, &recovered, info, next);
	buffer_deinit(&recovered.blocks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *input = g_memdup2(data, size);
	struct cursor cur = cursor_of((struct text){ input, size });
	size_t rings_size = take_u32(&cur);
	struct text trace = cursor_take(&cur, take_u32(&cur));

	if (cur.failed || rings_size < RING_FILE_LOG || rings_size > IMAGE_MAX)
		return 0;
	mend_checksums(input, size);
	apply_patches(cur, false);
	ASAN_POISON_MEMORY_REGION(image + rings_size, IMAGE_MAX - rings_size);
	recover(trace, (struct text){ image, rings_size });
	ASAN_UNPOISON_MEMORY_REGION(image + rings_size, IMAGE_MAX - rings_size);
	apply_patches(cur, true);
	return 0;
}
