#include "flush/output.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/format/block.h"

#define CIRCLE_STEP (256u << 10)
#define COPY_STEP (4u << 20)

void output_fail(struct output *output, int err)
{
	atomic_compare_exchange_strong(&output->mapping->header->error, &(uint64_t){ 0 },
				       (uint64_t)-err);
}

static bool has_failed(const struct output *output)
{
	return output->mapping->header->error;
}

static void write_to_sink(struct output *output, struct text blocks)
{
	if (!has_failed(output) && blocks.size)
		output_fail(output, sink_write(output->sink, blocks));
	output->file_size = output->sink->size;
	atomic_fetch_add(&output->progress, 1);
}

// The store takes its memory as it fills.
static bool make_ready(struct output *output, uint64_t end)
{
	uint64_t ready = min_u64(round_up(end, CIRCLE_STEP), output_store(output)->size);

	if (ready <= output->circle_ready)
		return true;
	if (!mapping_require_store(output->mapping, output->circle_ready, ready))
		return false;
	output->circle_ready = ready;
	return true;
}

// Its open frames can make a chunk larger than the whole store.
static void leave_out(struct output *output, const struct block *block)
{
	struct chunk_head head;

	if (!output_is_flight(output) || !schema_get(block->head, &chunk_head_schema, &head))
		return;
	ring_file_omit(output->mapping->header, OMITTED_TOO_DEEP, head.events);
}

static void write_to_store(struct output *output, struct text blocks)
{
	struct store *store = output_store(output);
	struct cursor cur = cursor_of(blocks);
	struct block block;

	while (!has_failed(output) &&
	       block_peek((struct text){ (const char *)cur.at, cur.left }, &block)) {
		struct text bytes = cursor_take(&cur, block.next);
		uint64_t end = store->head + bytes.size;

		if (bytes.size > store->size) {
			leave_out(output, &block);
			continue;
		}
		if (output->snapshot && end > store->size)
			snapshot_copy(output->snapshot, end - store->size);
		if (make_ready(output, end))
			store_append(store, output->circle, bytes);
		else
			output_fail(output, -ENOMEM);
	}
}

struct text output_log(struct output *output, uint64_t from)
{
	// ORDER(log_read:A), pairs with log_append:A.
	uint64_t end =
		atomic_load_explicit(&output->mapping->header->log_end, memory_order_acquire);

	output->entries.size = 0;
	for (struct text piece; from < end; from += piece.size) {
		piece = mapping_log_piece(output->mapping, from, end);
		buffer_put(&output->entries, piece.data, piece.size);
	}
	if (output->entries.failed)
		output_fail(output, -ENOMEM);
	return buffer_text(&output->entries);
}

void output_put(struct output *output, struct encoder *encoder)
{
	size_t chunks_size = encoder->out.size;

	mutex_lock(&output->lock);

	struct text entries = output_log(output, output->log_written);

	output->log_written += entries.size;
	encoder_put_log(encoder, entries, output->log_written);

	struct cursor out = cursor_of(buffer_text(&encoder->out));
	struct text chunks = cursor_take(&out, chunks_size);

	if (encoder_failed(encoder))
		output_fail(output, -ENOMEM);
	ring_file_omit(output->mapping->header, OMITTED_SPAN_ENDS, (uint64_t)encoder->doubts);
	encoder->doubts = 0;
	write_to_sink(output, cursor_take(&out, out.left));
	if (output->circle)
		write_to_store(output, chunks);
	if (!output_is_flight(output))
		write_to_sink(output, chunks);
	if (has_failed(output)) {
		atomic_fetch_add(&output->mapping->header->lost, encoder->events + encoder->lost);
	} else {
		output->events += encoder->events;
		output->lost += encoder->lost;
	}
	mutex_unlock(&output->lock);
	encoder->out.size = encoder->events = encoder->lost = 0;
}

void output_add_entries(struct output *output, struct encoder *encoder, struct text entries)
{
	if (!entries.size)
		return;
	encoder_put_log(encoder, entries, 0);
	write_to_sink(output, buffer_text(&encoder->out));
	encoder->out.size = 0;
}

// If this fails, the trace gets no ending, and so keeps its ring file for a recovery.
static int write_store(struct output *output, struct text state_chunks)
{
	const struct store *store = output_store(output);
	int err = 0;

	for (uint64_t pos = store->tail; !err && pos < store->head;) {
		struct text piece = store_piece(output_circle(output), pos,
						min_u64(store->head, pos + COPY_STEP));

		err = sink_write(output->sink, piece);
		pos += piece.size;
		atomic_fetch_add(&output->progress, 1);
	}
	return err ? err : sink_write(output->sink, state_chunks);
}

int output_end(struct output *output, struct text state_chunks, struct ending *ending)
{
	AUTO_BUFFER struct buffer block = { 0 };
	struct ring_file_header *header = output->mapping->header;
	int err = output_is_flight(output) ? write_store(output, state_chunks) : 0;

	if (err) {
		ending->error = (uint64_t)-err;
		return err;
	}
	ring_file_account(header, ending);
	block_put_ending(&block, ending);
	err = block.failed ? -ENOMEM : sink_write(output->sink, buffer_text(&block));
	output_fail(output, err);
	ending->error = header->error;
	return err;
}
