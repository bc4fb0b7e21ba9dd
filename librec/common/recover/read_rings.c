#include "common/recover/read_rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/encode/records.h"
#include "common/ring/copy.h"

#define NO_CEILING (1ull << 61)
// For one ring, so that no damaged ones can make the sum wrap.
#define LOST_MAX (1ull << 47)

struct ring_job {
	struct ring_copy copy;
	struct thread_encoder thread;
};

struct job {
	struct text rings;
	const struct ring_file_header *header;
	size_t count;
	struct ring_job *copies;
	struct buffer pieces;
	bool failed;   // the writing had, so the rings are only counted
	uint64_t lost; // enters and exits that cannot be encoded
	uint64_t log_written;
	struct encoder encoder;
};

// Reading a hole through a mapping takes a page of the file system, or raises SIGBUS if it is full.
static void cover_holes(int fd, struct text bytes)
{
	for (off_t from = 0, to;
	     (from = lseek(fd, from, SEEK_HOLE)) >= 0 && (size_t)from < bytes.size; from = to) {
		to = lseek(fd, from, SEEK_DATA);
		to = to < 0 ? (off_t)bytes.size : to;
		(void)!mmap((void *)(bytes.data + from), (size_t)(to - from), PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	}
}

static bool map_rings(struct ring_file *file, const struct process_info *info)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct block_input input;

	if (fd < 0 || block_input_init(&input, fd) || input.size < RING_FILE_LOG)
		return false;
	const struct ring_file_header *header =
		mmap(NULL, input.size, PROT_READ, MAP_SHARED, fd, 0);

	if (header == MAP_FAILED)
		return false;
	file->bytes = (struct text){ (const char *)header, input.size };
	file->running = file_is_locked(fd, LOCK_RECORDING);
	if (header->private_pages)
		cover_holes(fd, file->bytes);
	if (is_ring_file_magic(header->magic) && header->id == info->id)
		return true;
	ring_file_close(file);
	return false;
}

bool ring_file_open(struct ring_file *file, const struct process_info *info, const char *trace_path)
{
	const char *slash = strrchr(trace_path, '/');
	size_t folder = slash ? (size_t)(slash + 1 - trace_path) : 0;
	struct text name = info->rings;

	*file = (struct ring_file){ 0 };
	if (!name.size || !text_copy(file->path, PATH_MAX, name))
		return false;
	if (map_rings(file, info))
		return true;
	if ((slash = memrchr(name.data, '/', name.size)))
		name = (struct text){ slash + 1, name.size - (size_t)(slash + 1 - name.data) };
	return text_copy(file->path, PATH_MAX, (struct text){ trace_path, folder }) &&
	       text_copy(file->path + folder, PATH_MAX - folder, name) && map_rings(file, info);
}

void ring_file_close(struct ring_file *file)
{
	pages_free((void *)file->bytes.data, file->bytes.size);
	*file = (struct ring_file){ 0 };
}

// A flight recorder's file has chunks only if an exit or a recovery was cut short while it copied
// the store. They are left out, and the store is taken afresh.
static void take_store(struct job *job, struct block_input *input, struct recovered *recovered)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct block block = { .next = SIGNATURE_SIZE };
	struct ending ending;

	if (block_read_ending(input, &ending))
		return;
	store_copy(&job->header->store, job->rings, &job->encoder.out);

	while (block_read(input, block.next, &scratch, &block) == BLOCK_OK &&
	       block.type != BLOCK_CHUNK)
		recovered->whole_size = block.next;
	input->size = recovered->whole_size;
	input->tail = buffer_text(&job->encoder.out);
}

static bool get_chunk(const struct job *job, const struct block *block, struct chunk_head *chunk)
{
	return block->type == BLOCK_CHUNK && schema_get(block->head, &chunk_head_schema, chunk) &&
	       chunk_head_is_sound(chunk, block->body_size) && chunk->ring < job->count;
}

static void resume_ring(struct job *job, const struct chunk_head *chunk)
{
	thread_encoder_resume(&job->copies[chunk->ring].thread, chunk);
	job->encoder.latest = max_u64(job->encoder.latest, chunk->end);
}

// Finds where the file leaves off in each ring and in the log.
static void scan_trace(struct job *job, const struct block_input *input,
		       struct recovered *recovered)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct block block = { .next = SIGNATURE_SIZE };
	enum block_result result;
	uint64_t unlisted = 0;

	while ((result = block_read(input, block.next, &scratch, &block)) != BLOCK_NONE) {
		struct chunk_head chunk;
		struct log_head log;

		if (result != BLOCK_OK)
			continue;
		recovered->whole_size = min_u64(block.next, input->size);
		recovered->has_ending |= block.type == BLOCK_ENDING;
		if (block.type == BLOCK_LOG && schema_get(block.head, &log_head_schema, &log))
			job->log_written = max_u64(job->log_written, log.end);
		if (get_chunk(job, &block, &chunk) &&
		    chunk_depth_is_credible(&chunk, block.offset,
					    job->copies[chunk.ring].thread.depth, &unlisted))
			resume_ring(job, &chunk);
	}
}

// The block that ring @index has filed, unchecked, or an empty text.
static struct text find_state_chunk(const struct job *job, size_t index)
{
	// ORDER(state_chunk_read:A), pairs with state_chunk_file:A.
	uint64_t offset = atomic_load(&job->copies[index].copy.ring->state_chunk);
	struct block block;

	if (!offset || !block_peek(text_slice(job->rings, offset, BLOCK_HEADER_SIZE), &block))
		return (struct text){ 0 };
	return text_slice(job->rings, offset, block.next);
}

// Whether it is the latest word on its ring, and joins up with what the store holds.
static bool state_chunk_stands(const struct chunk_head *state_chunk, const struct ring_job *ring)
{
	const struct thread_encoder *thread = &ring->thread;

	return state_chunk->ring == thread->ring && state_chunk->flags & CHUNK_KEY &&
	       !state_chunk->steps && state_chunk->ring_end >= ring->copy.read_pos &&
	       (!thread->number || (state_chunk->thread == thread->number &&
				    state_chunk->sequence == thread->sequence + 1));
}

// Adds the quiet threads to a flight recorder's store. A running flusher may be replacing a
// state chunk, so it is the copy that is checked.
static void take_state_chunks(struct job *job)
{
	AUTO_BUFFER struct buffer scratch = { 0 }, bytes = { 0 };
	uint64_t total = 0;

	// Sound state chunks together are no larger than the file.
	for (size_t i = 0; i < job->count && total < job->rings.size; i++) {
		struct text filed = find_state_chunk(job, i);
		struct chunk_head chunk;
		struct block block;

		total += filed.size;
		bytes.size = 0;
		buffer_put(&bytes, filed.data, filed.size);

		struct block_input input = { .fd = -1, .tail = buffer_text(&bytes) };

		if (block_read(&input, 0, &scratch, &block) != BLOCK_OK ||
		    !get_chunk(job, &block, &chunk) || !state_chunk_stands(&chunk, &job->copies[i]))
			continue;
		buffer_put(&job->encoder.out, bytes.data, block.next);
		resume_ring(job, &chunk);
	}
}

static void encode_log(struct job *job)
{
	// ORDER(log_read:A), pairs with log_append:A.
	uint64_t end = min_u64(atomic_load(&job->header->log_end), job->rings.size - RING_FILE_LOG);

	if (end <= job->log_written)
		return;
	struct text entries = { job->rings.data + RING_FILE_LOG + job->log_written,
				end - job->log_written };
	struct cursor cur = cursor_of(entries);
	size_t sound = 0;

	while (cursor_varint(&cur) && cursor_text(&cur).size < LOG_BLOCK_MAX / 2 && !cur.failed)
		sound = entries.size - cur.left;
	// One byte of what is no entry makes readers report the damage.
	entries.size = min_u64(sound + 1, entries.size);
	encoder_put_log(&job->encoder, entries, job->log_written + entries.size);
}

// The children that the flusher had yet to log.
static void encode_family(struct job *job)
{
	AUTO_BUFFER struct buffer entries = { 0 };
	struct child_entry child;

	for (size_t i = 0; job->header->has_family && i < FAMILY_LINES; i++)
		if (family_peek(ring_file_family(job->header), i, &child))
			entry_put(&entries, ENTRY_CHILD, &child);
	encoder_put_log(&job->encoder, buffer_text(&entries), 0);
}

static uint64_t count_events(struct text records, size_t slot_size)
{
	uint64_t events = 0;

	for (size_t at = 0; at + 8 <= records.size;
	     at += record_size(load_u64(records.data + at), slot_size)) {
		uint64_t record = load_u64(records.data + at) & ~(uint64_t)RECORD_BARE;

		events += record_kind(record) == RECORD_GAP ? record_key(record)
							    : record_is_event(record);
	}
	return events;
}

static void encode_ring(struct job *job, const struct ring_copy *copy,
			struct thread_encoder *thread)
{
	struct cursor cur =
		cursor_of(text_slice(buffer_text(&job->pieces), copy->from, copy->to - copy->from));
	size_t slot_size = job->encoder.slot_size;
	bool sound = !job->failed && thread->pos >= copy->read_pos;

	if (!ring_copy_is_current(copy))
		return;
	// A file that was cut short does not join up with its rings. Most slots between were
	// events.
	if (!job->failed && !sound)
		job->lost += min_u64((copy->read_pos - thread->pos) / slot_size, LOST_MAX);
	for (struct ring_piece piece; ring_copy_next(&cur, &piece);) {
		struct text records = piece.records;
		uint64_t skip = thread->pos > piece.pos ? thread->pos - piece.pos : 0;

		if (sound && skip < records.size) {
			struct ring_piece rest = piece;

			rest.pos += skip;
			rest.records = text_slice(records, skip, records.size - skip);
			sound = records_encode(&job->encoder, thread, &rest);
			skip = thread->pos - piece.pos;
		}
		if (skip < records.size)
			job->lost += count_events(
				(struct text){ records.data + skip, records.size - skip },
				slot_size);
	}
	uint64_t known = max_u64(copy->reached, thread->pos);

	if (known < copy->write_pos) {
		job->lost += min_u64((copy->write_pos - known) / slot_size, LOST_MAX);
		sound = false;
	}
	if (!sound && thread->pos <= copy->write_pos)
		job->lost += min_u64(copy->overrun.events, LOST_MAX);
	// Going past write_pos tells a repeated recovery that the overrun is in the file.
	if (!overrun_is_empty(&copy->overrun) && sound && thread->pos == copy->write_pos) {
		thread->pos++;
		records_encode_overrun(&job->encoder, thread, &copy->overrun);
	}
	encoder_finish(&job->encoder, thread);
}

static void read_timescale(struct job *job)
{
	uint64_t number;

	do {
		// ORDER(timescale_read:A), pairs with timescale_publish:A.
		number = atomic_load(&job->header->timescale_number);
		job->encoder.timescale = job->header->timescales[number % 2];
		atomic_thread_fence(memory_order_acquire);
	} while (number != atomic_load(&job->header->timescale_number));
	job->encoder.timescale.scale = max_u64(job->encoder.timescale.scale, 1 << 20);
	job->encoder.ceiling_ns = NO_CEILING;
}

static void run_job(struct job *job, struct block_input *input, const struct process_info *info,
		    struct recovered *recovered)
{
	struct ending *ending = &recovered->ending;
	struct block_input now;

	for (size_t i = 0; i < job->count; i++) {
		thread_encoder_init(&job->copies[i].thread, i);
		ring_copy_take(&job->copies[i].copy, job->rings, i, &job->pieces);
	}
	if (!block_input_init(&now, input->fd))
		input->size = now.size;
	now = *input;
	if (info->keep)
		take_store(job, &now, recovered);
	scan_trace(job, &now, recovered);
	if (recovered->has_ending || job->pieces.failed)
		return;
	read_timescale(job);
	if (info->keep)
		take_state_chunks(job);

	// Names come before the chunks that use them.
	AUTO_BUFFER struct buffer stored = job->encoder.out;

	job->encoder.out = (struct buffer){ .failed = stored.failed };
	encode_log(job);
	encode_family(job);
	buffer_put(&job->encoder.out, stored.data, stored.size);
	job->encoder.all_key = info->keep;
	job->encoder.spans_predate = atomic_load(&job->header->spans_predate);
	job->encoder.rules_changed = atomic_load(&job->header->rules_changed);
	ring_file_account(job->header, ending);
	ending->omitted[OMITTED_PRIVATE_PAGES] = job->header->private_pages;
	job->failed = ending->error;
	for (size_t i = 0; i < job->count; i++) {
		job->copies[i].thread.floor_ns = info->start_ns;
		// The store or the file has forgotten the ring's last thread, so the next record
		// begins another.
		if ((info->keep || info->file > 1) && !job->copies[i].thread.number)
			job->copies[i].thread.pos = job->copies[i].copy.read_pos;
		encode_ring(job, &job->copies[i].copy, &job->copies[i].thread);
	}

	int64_t doubts =
		(int64_t)(ending->omitted[OMITTED_SPAN_ENDS] + (uint64_t)job->encoder.doubts);

	ending->omitted[OMITTED_SPAN_ENDS] = doubts > 0 ? (uint64_t)doubts : 0;
	ending->recovered = true;
	ending->lost += job->lost;
	ending->end_ns = max_u64(job->encoder.timescale.latest.ns,
				 job->encoder.timed ? job->encoder.latest : 0);
}

int rings_read(struct block_input *input, const struct process_info *info, struct text rings,
	       struct recovered *recovered)
{
	struct job job = { .rings = rings, .header = (const void *)rings.data };

	*recovered = (struct recovered){ 0 };
	job.count = min_u64(atomic_load(&job.header->ring_count), RING_MAX);

	size_t copies_size = (job.count + 1) * sizeof(*job.copies);

	job.copies = pages_alloc(copies_size);

	bool ok = encoder_init(&job.encoder, timing_of(info->clock, info->adaptive)) && job.copies;

	if (ok)
		run_job(&job, input, info, recovered);
	ok = ok && !job.pieces.failed && !encoder_failed(&job.encoder);
	if (ok) {
		recovered->blocks = job.encoder.out;
		job.encoder.out = (struct buffer){ 0 };
	}
	for (size_t i = 0; job.copies && i < job.count; i++)
		thread_encoder_deinit(&job.copies[i].thread);
	pages_free(job.copies, copies_size);
	buffer_deinit(&job.pieces);
	encoder_deinit(&job.encoder);
	return ok ? 0 : -ENOMEM;
}
