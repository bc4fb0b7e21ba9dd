// Changes one block of a trace, and then makes its checksums, sizes and totals agree again. So the
// change reaches past the reader's first checks, and an input that fails is an ordinary trace file.
#include "common/format/block.h"
#include "common/format/chunk.h"
#include "common/format/marks.h"
#include "common/format/packer.h"
#include "support.h"

#define GROWTH 64
#define BLOCKS_MAX 256

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static unsigned state;

static uint64_t below(uint64_t limit)
{
	return (uint64_t)rand_r(&state) % limit;
}

static void mutate_bytes(struct buffer *bytes)
{
	REQUIRE(buffer_reserve(bytes, GROWTH));
	bytes->size = LLVMFuzzerMutate(bytes->data, bytes->size, bytes->size + GROWTH);
}

// Takes @bytes as uints, and gives one of them a value that is near its own or near a power of two.
static void mutate_number(struct buffer *bytes, uint64_t index)
{
	struct cursor cur = cursor_of(buffer_text(bytes));
	struct buffer out = { 0 };

	while (index--)
		cursor_varint(&cur);
	buffer_put(&out, bytes->data, bytes->size - cur.left);

	uint64_t value = cursor_varint(&cur);

	buffer_put_varint(&out, below(2) ? value + below(17) - 8 : (2ull << below(64)) - below(3));
	buffer_put(&out, cur.at, cur.left);
	buffer_deinit(bytes);
	*bytes = out;
}

static void mutate(struct buffer *bytes)
{
	if (below(2))
		mutate_bytes(bytes);
	else
		mutate_number(bytes, below(bytes->size + 1));
}

static void unpack_into(struct buffer *to, struct text stored, size_t size)
{
	static ZSTD_DCtx *zstd;

	zstd = zstd ? zstd : ZSTD_createDCtx();
	if (size <= CHUNK_EXTRAS_MAX && unpack(zstd, stored, buffer_reserve(to, size), size))
		to->size = size;
}

static uint64_t delta_at(const struct chunk_head *head, const uint8_t *deltas, size_t step,
			 struct cursor *longs)
{
	if (!head->palette.size)
		return deltas[step] + (deltas[step] == DELTA_LONG ? cursor_varint(longs) : 0);

	size_t half = deltas[step / 2] >> step % 2 * 4 & HALF_LONG;

	return half < head->palette.size ? (uint8_t)head->palette.data[half] : cursor_varint(longs);
}

static void add_up(struct chunk_head *head, struct buffer columns[COLUMN_COUNT], bool timed)
{
	struct cursor longs = cursor_of(buffer_text(&columns[COLUMN_LONG_DELTAS]));
	struct cursor marks = cursor_of(buffer_text(&columns[COLUMN_EXTRAS]));
	struct buffer *deltas = &columns[COLUMN_DELTAS];
	uint64_t ticks = 0, ns = 0;

	head->code_size = head->code_size == 2 || head->code_size == 4 ? head->code_size : 1;
	head->steps = columns[COLUMN_CODES].size / head->code_size;
	head->events = 0;
	columns[COLUMN_CODES].size = head->steps * head->code_size;
	while (deltas->size < head->steps)
		buffer_put(deltas, "\1", 1);
	deltas->size = !timed ? 0 : head->palette.size ? (head->steps + 1) / 2 : head->steps;
	for (size_t i = 0; i < head->steps; i++) {
		struct stored_mark mark = { .kind = MARK_STRAY };
		uint64_t code = 0;

		memcpy(&code, columns[COLUMN_CODES].data + i * head->code_size, head->code_size);
		if (code == CODE_MARK)
			mark_next(&marks, &mark);
		head->events += mark.kind == MARK_STRAY;
		ticks += mark.kind == MARK_GAP ? mark.count : mark.kind == MARK_STRAY;
		ns += delta_at(head, deltas->data, i, &longs);
	}
	head->end = head->start + (timed ? ns : ticks);
}

static void put_chunk(struct buffer *out, struct buffer *fields, struct text body, bool timed)
{
	struct buffer columns[COLUMN_COUNT] = { 0 };
	AUTO_BUFFER struct buffer joined = { 0 };
	struct cursor cur = cursor_of(body);
	struct chunk_head head;

	schema_get(buffer_text(fields), &chunk_head_schema, &head);
	for (int i = 0; i < COLUMN_COUNT; i++)
		unpack_into(&columns[i], cursor_take(&cur, head.stored[i]), head.size[i]);
	mutate(below(3) ? &columns[below(2) ? COLUMN_EXTRAS : below(COLUMN_COUNT)] : fields);
	schema_get(buffer_text(fields), &chunk_head_schema, &head);
	add_up(&head, columns, timed);
	for (int i = 0; i < COLUMN_COUNT; i++) {
		head.size[i] = head.stored[i] = columns[i].size;
		buffer_put(&joined, columns[i].data, columns[i].size);
		buffer_deinit(&columns[i]);
	}
	block_put(out, BLOCK_CHUNK, &chunk_head_schema, &head, buffer_text(&joined));
}

static void put_log(struct buffer *out, struct text fields, struct text body)
{
	AUTO_BUFFER struct buffer entries = { 0 };
	struct log_head head;

	schema_get(fields, &log_head_schema, &head);
	unpack_into(&entries, body, head.size);
	mutate(&entries);
	head.size = entries.size;
	block_put(out, BLOCK_LOG, &log_head_schema, &head, buffer_text(&entries));
}

static void put_changed(struct buffer *out, const struct block *block, struct text body, bool timed)
{
	AUTO_BUFFER struct buffer fields = { 0 };
	const struct schema *schema = block->type == BLOCK_PROCESS ? &process_info_schema
				      : block->type == BLOCK_LOG   ? &log_head_schema
				      : block->type == BLOCK_CHUNK ? &chunk_head_schema
								   : &ending_schema;
	struct chunk_head head; // the largest

	buffer_put(&fields, block->head.data, block->head.size);
	if (block->type == BLOCK_CHUNK && below(8)) {
		put_chunk(out, &fields, body, timed);
	} else if (block->type == BLOCK_LOG && below(8)) {
		put_log(out, block->head, body);
	} else {
		// The first numbers of the process choose the command.
		if (block->type == BLOCK_PROCESS && below(4))
			mutate_number(&fields, below(2) ? 0 : below(10));
		else
			mutate(&fields);
		schema_get(buffer_text(&fields), schema, &head);
		block_put(out, block->type, schema, &head, body);
	}
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	AUTO_BUFFER struct buffer out = { 0 };
	struct block blocks[BLOCKS_MAX];
	struct process_info info;
	size_t count = 0;

	state = seed;
	for (size_t at = SIGNATURE_SIZE; count < BLOCKS_MAX && at < size;
	     at += blocks[count++].next) {
		if (!block_peek((struct text){ (char *)data + at, size - at }, &blocks[count]) ||
		    blocks[count].next > size - at)
			break;
		blocks[count].offset = at;
	}
	if (!count || !below(32))
		return LLVMFuzzerMutate(data, size, room);

	const struct block *block = &blocks[below(count)], *other = &blocks[below(count)];
	const char *body = block->head.data + block->head.size;
	const char *end = (char *)data + block->offset + block->next;

	schema_get(blocks[0].head, &process_info_schema, &info);
	buffer_put(&out, data, block->offset);
	// Now and then the block is left out, or another takes its place.
	if (block == blocks || below(16))
		put_changed(&out, block, (struct text){ body, (size_t)(end - body) }, info.clock);
	else if (below(2))
		buffer_put(&out, data + other->offset, other->next);
	buffer_put(&out, end, size - block->offset - block->next);
	size = min_u64(out.size, room);
	memcpy(data, out.data, size);
	return size;
}
