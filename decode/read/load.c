#include "read/load.h"

#include <errno.h>
#include <inttypes.h>

#include "base/errors.h"
#include "base/order.h"
#include "base/shell.h"
#include "common/base/file.h"
#include "common/format/chunk.h"
#include "common/format/packer.h"
#include "common/recover/read_rings.h"
#include "read/entries.h"
#include "read/input.h"
#include "read/rotated.h"

#define DAMAGE_NOTICES_MAX 5

struct loader {
	struct trace *trace;
	GHashTable *threads; // by number
	ZSTD_DCtx *zstd;
	struct buffer head, body, entries;
	unsigned damages;
	uint64_t unlisted; // see chunk_depth_is_credible()
	uint64_t log_end;  // as far as it has been taken
	unsigned file;     // the index of the one that is being read
	uint64_t next;     // the offset to go on from
	uint64_t cut_at;
	bool has_ending;
};

static struct loader *loader_create(struct trace *trace)
{
	struct loader *loader = g_new(struct loader, 1);

	*loader = (struct loader){
		.trace = trace,
		.threads = g_hash_table_new(g_int64_hash, g_int64_equal),
		.zstd = ZSTD_createDCtx(),
		.next = SIGNATURE_SIZE,
	};
	return loader;
}

static void loader_destroy(struct loader *loader)
{
	g_hash_table_unref(loader->threads);
	ZSTD_freeDCtx(loader->zstd);
	buffer_deinit(&loader->head);
	buffer_deinit(&loader->body);
	buffer_deinit(&loader->entries);
	g_free(loader);
}

static struct trace_file *current_file(const struct loader *loader)
{
	return trace_file(loader->trace, loader->file);
}

static void keep_text(struct run *run, struct text *text)
{
	text->data = g_string_chunk_insert_len(run->strings, text->size ? text->data : "",
					       (gssize)text->size);
}

static void explain_start(const char *path, int fd, enum start_result result, uint64_t version,
			  GError **error)
{
	const char *compressor = input_compressor(fd);

	if (compressor)
		set_error(error,
			  "%s is compressed with %s. Unpack it, or pipe `%s -dc` into `rectrace "
			  "COMMAND -`",
			  path, compressor, compressor);
	else if (result == START_EMPTY)
		set_error(error,
			  "%s is empty: nothing was recorded to it. Record a trace with `rectrace "
			  "record -- PROGRAM`",
			  path);
	else if (result == START_FOREIGN)
		set_error(
			error,
			"%s is not a librec trace. Name the .rtrace file that `rectrace record` or "
			"REC_OUTPUT wrote",
			path);
	else if (result == START_NEWER)
		set_error(error,
			  "%s has format version %" PRIu64
			  ", which is newer than this rectrace reads "
			  "(%d). Upgrade rectrace",
			  path, version, FORMAT_VERSION);
	else
		set_error(error,
			  "%s is cut short or damaged in its first block, so no event can be read. "
			  "Copy it again from where it was recorded",
			  path);
}

static void thread_destroy(void *data)
{
	struct thread *thread = data;

	g_array_unref(thread->chunks);
	g_free(thread);
}

struct trace *trace_create(struct run *run, const char *path, int fd, GError **error)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info = { 0 };
	struct block_input source;
	uint64_t next;
	int err = block_input_init(&source, fd);
	enum start_result result =
		err ? START_FOREIGN : block_read_start(&source, &scratch, &info, &next);

	if (result != START_OK) {
		if (err)
			set_error(error, "cannot read %s: %s", path,
				  err == -ESPIPE ? "it is neither a file nor a pipe"
						 : g_strerror(-err));
		else
			explain_start(path, fd, result, info.id, error);
		close(fd);
		return NULL;
	}
	struct text *texts[] = { &info.clock_reason, &info.command, &info.host, &info.boot,
				 &info.rings };
	struct trace *trace = g_new(struct trace, 1);
	struct ending ending;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		keep_text(run, texts[i]);
	*trace = (struct trace){
		.run = run,
		.path = run_string(run, text_of(path)),
		.info = info,
		.is_snapshot = info.keep && block_read_ending(&source, &ending) &&
			       ending.kind == ENDING_SNAPSHOT,
		.threads = g_ptr_array_new_with_free_func(thread_destroy),
		.sites = g_ptr_array_new_with_free_func(g_free),
		.modules = g_ptr_array_new_with_free_func(g_free),
		.plans = g_hash_table_new(NULL, NULL),
		.name_indexes = g_array_new(false, false, sizeof(uint32_t)),
		.firings = g_array_new(false, false, sizeof(struct firing)),
		.changes = g_array_new(false, false, sizeof(struct change)),
		.children = g_array_new(false, false, sizeof(struct child_entry)),
		.weights = g_array_new(false, false, sizeof(struct weight)),
		.files = g_ptr_array_new_with_free_func(rotated_file_destroy),
	};
	rotated_add(trace, path, info.file, &source);
	entries_init(trace);
	return trace;
}

void trace_destroy(void *data)
{
	struct trace *trace = data;

	g_clear_pointer(&trace->loader, loader_destroy);
	g_ptr_array_unref(trace->files);
	g_ptr_array_unref(trace->threads);
	g_ptr_array_unref(trace->sites);
	g_array_unref(trace->weights);
	g_ptr_array_unref(trace->modules);
	g_hash_table_unref(trace->plans);
	g_array_unref(trace->name_indexes);
	g_array_unref(trace->changes);
	g_array_unref(trace->firings);
	g_array_unref(trace->children);
	g_free(trace);
}

static bool take_log(struct loader *loader, const struct block *block)
{
	struct trace *trace = loader->trace;
	struct log_head head;

	if (!schema_get(block->head, &log_head_schema, &head) || head.size > LOG_BLOCK_MAX ||
	    !block_read_body(current_file(loader)->source, block, &loader->body) ||
	    !buffer_reserve(&loader->entries, head.size) ||
	    !unpack(loader->zstd, buffer_text(&loader->body), loader->entries.data, head.size))
		return false;

	struct cursor entries =
		cursor_of((struct text){ (const char *)loader->entries.data, head.size });

	// Each file of a rotated trace begins with the log so far.
	if (trace->info.file && head.end >= head.size) {
		uint64_t start = head.end - head.size;

		cursor_take(&entries, min_u64(max_u64(loader->log_end, start), head.end) - start);
		loader->log_end = max_u64(loader->log_end, head.end);
	}
	return entries_take(trace, cursor_take(&entries, entries.left));
}

static struct thread *add_thread(struct loader *loader, const struct chunk_head *head)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){
		.trace = loader->trace,
		.number = head->thread,
		.tid = head->tid,
		.name = "",
		.first = head->start,
		.is_task = head->flags & CHUNK_TASK,
		.dropped = loader->trace->info.keep ||
					   (!loader->file && current_file(loader)->number > 1)
				   ? head->ordinal
				   : 0,
		.chunks = g_array_new(false, false, sizeof(struct chunk_ref)),
	};
	g_hash_table_insert(loader->threads, &thread->number, thread);
	g_ptr_array_add(loader->trace->threads, thread);
	return thread;
}

static uint32_t count_survivors(const struct thread *thread, const struct chunk_head *head)
{
	struct cursor base = cursor_of(head->base);
	struct open_frame frame = { 0 };
	uint32_t count = 0;

	// A state chunk has the sequence of a chunk that may be the missing one.
	if ((head->sequence == thread->sequence + 1 && head->steps) || !(head->flags & CHUNK_KEY))
		return UINT32_MAX;
	while (frames_next(&base, &frame) && frame.id < thread->next_id)
		count++;
	return count;
}

static bool take_chunk(struct loader *loader, const struct block *block)
{
	struct chunk_head head;

	if (!schema_get(block->head, &chunk_head_schema, &head) ||
	    !chunk_head_is_sound(&head, block->body_size))
		return false;
	struct thread *thread = g_hash_table_lookup(loader->threads, &head.thread);

	if (!chunk_depth_is_credible(&head, block->offset, thread ? thread->open_max : 0,
				     &loader->unlisted))
		return false;
	thread = thread ? thread : add_thread(loader, &head);

	uint64_t earlier_file = thread->file;

	thread->file = current_file(loader)->number;
	// The state chunk that a rotated file begins with repeats the end of the one before.
	if (earlier_file < thread->file && !head.steps && head.sequence == thread->sequence)
		return true;

	struct chunk_ref ref = {
		.file = current_file(loader),
		.offset = block->offset,
		.end = head.end,
		.lost = head.lost,
		.kept = (uint32_t)head.kept,
		.steps = (uint32_t)head.steps,
		.events = (uint32_t)head.events,
		.flags = (uint32_t)head.flags,
		.survivors = count_survivors(thread, &head),
	};

	// A chunk that goes back in time, or that repeats an earlier one, is refused.
	if (head.start < thread_recorded_end(thread, thread->chunks->len) ||
	    head.sequence <= thread->sequence)
		return false;
	g_array_append_val(thread->chunks, ref);
	if (!text_equal(head.name, text_of(thread->name)))
		thread->name = run_string(loader->trace->run, head.name);
	thread->sequence = head.sequence;
	thread->next_id = head.next_id;
	thread->open_max = head.kept + head.opened.size / LISTED_FRAME_MIN;
	thread->events += head.events;
	thread->lost += head.lost;
	thread->inherits |= head.inherited_below > 0 && !thread->trace->info.attached;
	thread->ended = head.flags & CHUNK_THREAD_ENDED;
	return true;
}

static bool take_block(struct loader *loader, const struct block *block)
{
	switch (block->type) {
	case BLOCK_LOG:
		return take_log(loader, block);
	case BLOCK_CHUNK:
		return take_chunk(loader, block);
	case BLOCK_ENDING:
		loader->has_ending = true;
		return schema_get(block->head, &ending_schema, &loader->trace->ending);
	default:
		return true;
	}
}

static void take_blocks(struct loader *loader)
{
	struct trace *trace = loader->trace;
	const struct trace_file *file = current_file(loader);
	struct block block = { .next = loader->next };
	enum block_result result;

	loader->cut_at = 0;
	while ((result = block_read(file->source, block.next, &loader->head, &block)) !=
	       BLOCK_NONE) {
		if (result == BLOCK_CUT)
			loader->cut_at = block.offset;
		else if ((result != BLOCK_OK || !take_block(loader, &block)) &&
			 loader->damages++ < DAMAGE_NOTICES_MAX)
			run_warn(trace->run,
				 "%s is damaged at offset %" PRIu64 ": %" PRIu64
				 " bytes are skipped",
				 file->path, block.offset, block.next - block.offset);
	}
	loader->next = loader->cut_at ? loader->cut_at : block.offset;
	trace->damaged = loader->damages > 0;
	if (loader->damages > DAMAGE_NOTICES_MAX)
		run_warn(trace->run, "%s is damaged in %u more places", trace->path,
			 loader->damages - DAMAGE_NOTICES_MAX);
}

static void take_size(struct trace_file *file)
{
	block_input_init(file->source, file->source->fd);
	file->size = file->source->size;
}

// Takes the rest of a file that is not the newest, and turns to the next.
static void take_earlier_file(struct loader *loader)
{
	struct trace_file *file = current_file(loader);
	struct trace *trace = loader->trace;

	take_size(file);
	take_blocks(loader);
	loader->file++;

	if (loader->cut_at)
		run_warn(trace->run,
			 "%s is cut short in the block at offset %" PRIu64
			 ": the whole chunks before it are read",
			 file->path, loader->cut_at);
	if (current_file(loader)->number > file->number + 1)
		trace->resumed_at = current_file(loader)->number;
	loader->next = SIGNATURE_SIZE;
	loader->has_ending = false;
	trace->ending = (struct ending){ 0 };
}

// Appends what the rings hold to the input, as if the flusher had written it to the file.
static void add_rings(struct trace *trace, struct trace_file *file)
{
	struct ring_file rings;
	struct recovered recovered;

	trace->state =
		file_is_locked(trace->source->fd, LOCK_RECORDING) ? TRACE_RUNNING : TRACE_CUT;
	// If the rings are gone, a recovery may have just added to the file, so take its size
	// again.
	if (!ring_file_open(&rings, &trace->info, trace->path)) {
		take_size(file);
		return;
	}
	int err = rings_read(trace->source, &trace->info, rings.bytes, &recovered);

	file->size = trace->source->size;
	if (!err && !recovered.has_ending) {
		trace->state = rings.running ? TRACE_RUNNING : TRACE_DEAD;
		trace->ending = recovered.ending;
		trace->source->size = recovered.whole_size;
		trace->source->tail =
			(struct text){ g_memdup2(recovered.blocks.data, recovered.blocks.size),
				       recovered.blocks.size };
	}
	buffer_deinit(&recovered.blocks);
	ring_file_close(&rings);
}

static void explain_cut(const struct trace *trace)
{
	const struct process_info *info = &trace->info;
	g_autofree char *remedy =
		info->rings.size ? g_strdup_printf("`rectrace recover` needs %s on host %s",
						   info->rings.data, info->host.data)
				 : g_strdup("its rings were in private memory");

	run_warn(trace->run, "%s is unfinished at offset %" PRIu64 ": %s may be missing; %s",
		 trace->path, trace->source->size,
		 info->keep ? "its flight recording" : "the last 100 ms", remedy);
}

static void explain_state(const struct loader *loader)
{
	struct trace *trace = loader->trace;
	bool is_piped = trace->root == trace && !trace->home;
	g_autofree char *word = shell_word(is_piped ? "TRACE" : trace->path);
	struct run *run = trace->run;

	if (trace->state == TRACE_RUNNING)
		run_warn(run,
			 "%s is still being recorded (pid %" PRIu64
			 "): this is what it holds so far",
			 trace->path, trace->info.pid);
	else if (loader->cut_at)
		run_warn(run,
			 "%s is cut short in the block at offset %" PRIu64
			 ": the whole chunks before it are read",
			 trace->path, loader->cut_at);
	if (trace->state == TRACE_DEAD)
		run_warn(run,
			 "the end of %s was read from its rings; run `rectrace recover %s` before "
			 "copying it",
			 trace->path, word);
	if (trace->state == TRACE_CUT)
		explain_cut(trace);
	if (trace->ending.error)
		run_warn(run, "writing %s failed (%s): the last %" PRIu64 " events were lost",
			 trace->path, g_strerror((int)trace->ending.error), trace->ending.lost);
}

static int by_number(const void *a, const void *b)
{
	return compare_u64((*(struct thread *const *)a)->number,
			   (*(struct thread *const *)b)->number);
}

// The flusher cuts the rings into other chunks than we would, so they are left alone until the
// process has gone. A flight recorder's file does not grow, and cannot be followed.
static bool can_follow(const struct trace *trace)
{
	return trace->run->options.follow && !trace->info.keep &&
	       file_is_locked(trace->source->fd, LOCK_RECORDING);
}

// Return: whether the newest file is followed.
static bool take_files(struct loader *loader)
{
	struct trace *trace = loader->trace;

	while (loader->file + 1 < trace->files->len)
		take_earlier_file(loader);

	bool follows = can_follow(trace);

	if (follows) {
		take_size(current_file(loader));
		trace->state = TRACE_RUNNING;
	} else {
		add_rings(trace, current_file(loader));
	}
	take_blocks(loader);
	return follows;
}

bool trace_load(struct trace *trace)
{
	if (!trace->loader) {
		trace->loader = loader_create(trace);
		rotated_find_earlier(trace, 0);
	}

	struct loader *loader = trace->loader;
	uint64_t from = loader->next;
	unsigned file = loader->file;
	bool follows;

	rotated_release(trace, file);
	do
		follows = take_files(loader);
	while (trace->ending.kind == ENDING_ROTATED && rotated_find_later(trace));

	bool has_grown = loader->next != from || loader->file != file;

	trace->size = 0;
	EACH_POINTER (const struct trace_file, each, trace->files)
		trace->size += each->size;
	if (has_grown)
		g_ptr_array_sort(trace->threads, by_number);
	if (follows && !loader->has_ending)
		return has_grown;

	if (loader->has_ending)
		trace->state = TRACE_CLOSED;
	trace->finished = loader->has_ending && ending_is_orderly(&trace->ending) &&
			  !trace->ending.error && !loader->cut_at;
	explain_state(loader);
	g_clear_pointer(&trace->loader, loader_destroy);
	return true;
}
