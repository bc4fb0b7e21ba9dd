#include "sample.h"

#include <fcntl.h>
#include <unistd.h>

#include "../random.h"
#include "common/base/file.h"
#include "common/encode/records.h"
#include "common/format/block.h"
#include "read/open.h"

#define SITE_NUMBER (SITE_FIRST + SAMPLE_NAMES)
#define SITE_LEVEL (SITE_NUMBER + 1)
#define TREE_DEPTH 9
#define SLOT_SIZE 16

struct writer {
	struct sample *sample;
	struct encoder encoder;
	struct thread_encoder thread;
	uint64_t random, pos, now, ids;
	GArray *makers; // int: the call that made each link, by the link's id less 1
};

static void require(bool holds, const char *what)
{
	if (!holds)
		g_error("cannot %s a sample trace", what);
}

static uint32_t draw(struct writer *writer, uint32_t below)
{
	return random_below(&writer->random, below);
}

// @first and @second are the words that follow a mark.
static void put(struct writer *writer, uint64_t record, uint64_t first, uint64_t second)
{
	if (record_has_time(record))
		writer->now += 1 + draw(writer, draw(writer, 40) ? 50 : 5000);

	uint64_t words[] = { record, record_has_time(record) ? writer->now : RECORD_NO_TIME, first,
			     second };
	size_t size = record_size(record, SLOT_SIZE);

	require(records_encode(&writer->encoder, &writer->thread,
			       &(struct ring_piece){ writer->pos, { (char *)words, size } }),
		"encode");
	writer->pos += size;
	if (!draw(writer, 150))
		encoder_finish(&writer->encoder, &writer->thread);
}

// A mark with one number of this @type.
static uint64_t mark_of(enum mark_kind kind, uint32_t site, enum value_type type)
{
	return record_make_mark(kind, site, mark_is_about_span(kind) ? 16 : 8) |
	       (uint64_t)(type + 1) << RECORD_TYPES_SHIFT;
}

static struct true_call *call_at(const struct writer *writer, int index)
{
	return &g_array_index(writer->sample->calls, struct true_call, index);
}

// Now and then, puts a mark inside the call at @index, whose record is @enter.
static void put_marks(struct writer *writer, int index, uint64_t enter)
{
	if (!draw(writer, 12)) {
		call_at(writer, index)->number = (int)draw(writer, 10);
		put(writer, mark_of(MARK_ATTR, SITE_NUMBER, VALUE_UINT), enter,
		    (uint64_t)call_at(writer, index)->number);
	}
	if (!draw(writer, 25)) {
		int64_t level = (int64_t)(writer->random >> draw(writer, 64)) - 100;

		g_array_append_val(writer->sample->levels, level);
		put(writer, mark_of(MARK_COUNTER, SITE_LEVEL, VALUE_INT), (uint64_t)level, 0);
	}
	if (writer->thread.number == 1 && !draw(writer, 40)) {
		g_array_append_val(writer->makers, index);
		put(writer, mark_of(MARK_LINK_MADE, SITE_UNKNOWN, VALUE_UINT), writer->makers->len,
		    0);
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_call(struct writer *writer, int parent, int maker)
{
	uint32_t name = draw(writer, SAMPLE_NAMES);
	uint64_t enter = record_make(record_word(SITE_FIRST + name, 0), (uint32_t)writer->pos);
	int index = (int)writer->sample->calls->len;

	put(writer, enter, 0, 0);

	struct true_call call = {
		.thread = (uint32_t)writer->thread.number - 1,
		.depth = parent < 0 ? 1 : call_at(writer, parent)->depth + 1,
		.name = (char)('a' + name),
		.id = ++writer->ids,
		.start = writer->now,
		.number = -1,
		.parent = parent,
		.maker = maker,
	};

	g_array_append_val(writer->sample->calls, call);
	for (uint32_t more = call.depth < TREE_DEPTH ? draw(writer, 4) : 0; more; more--) {
		put_marks(writer, index, enter);
		put_call(writer, index, -1);
	}
	put(writer, enter + RECORD_EXIT, 0, 0);
	call_at(writer, index)->end = writer->now;
	call_at(writer, index)->self += writer->now - call.start;
	if (parent >= 0)
		call_at(writer, parent)->self -= writer->now - call.start;
}

// The first thread makes links. The others run some of their outermost calls under those.
static void put_thread(struct writer *writer, uint64_t number, unsigned calls)
{
	thread_encoder_init(&writer->thread, number);
	writer->thread.number = writer->thread.tid = number;
	writer->thread.next_id = 1;
	writer->pos = writer->ids = 0;
	writer->now = 1000;
	while (writer->ids < calls) {
		uint32_t link =
			number > 1 && draw(writer, 2) ? draw(writer, writer->makers->len + 1) : 0;

		if (link)
			put(writer, mark_of(MARK_LINK, SITE_UNKNOWN, VALUE_UINT), link, 0);
		put_call(writer, -1, link ? g_array_index(writer->makers, int, link - 1) : -1);
		if (link)
			put(writer, mark_of(MARK_UNLINK, SITE_UNKNOWN, VALUE_UINT), link, 0);
	}
	encoder_finish(&writer->encoder, &writer->thread);
	thread_encoder_deinit(&writer->thread);
}

static void put_names(struct encoder *encoder)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "number", "level" };
	AUTO_BUFFER struct buffer entries = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		entry_put(&entries, ENTRY_SITE,
			  &(struct site_entry){ SITE_FIRST + i,
						i < SAMPLE_NAMES ? SITE_SPAN : SITE_LABEL,
						text_of(names[i]) });
	encoder_put_log(encoder, buffer_text(&entries), 0);
}

static void reopen(struct sample *sample)
{
	run_close(sample->run);
	sample->run = run_open((const char *[]){ sample->path, NULL }, NULL, NULL);
	require(sample->run, "open");
}

struct sample *sample_create(uint64_t seed, unsigned calls)
{
	struct sample *sample = g_new0(struct sample, 1);
	g_autoptr(GArray) makers = g_array_new(false, false, sizeof(int));
	struct writer writer = { sample, .random = seed, .makers = makers };
	struct encoder *encoder = &writer.encoder;
	// In a folder that they shared, the samples of several tests would be read as one run.
	g_autofree char *folder = g_dir_make_tmp("sample-XXXXXX", NULL);

	require(folder, "place");
	sample->path = g_build_filename(folder, "sample.rtrace", NULL);

	AUTO_CLOSE int fd = open(sample->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	sample->calls = g_array_new(false, false, sizeof(struct true_call));
	sample->levels = g_array_new(false, false, sizeof(int64_t));
	require(encoder_init(encoder, TIMING_ALL), "begin");
	// A tick is a nanosecond.
	encoder->ceiling_ns = 1ull << 60;
	timescale_init(&encoder->timescale, (struct anchor){ 0 });
	timescale_add(&encoder->timescale, (struct anchor){ 1ull << 40, 1ull << 40 });
	block_put_start(
		&encoder->out,
		&(struct process_info){ .id = seed + 1, .pid = 1, .clock = CLOCK_KIND_MONOTONIC });
	put_names(encoder);
	for (uint64_t number = 1; number <= SAMPLE_THREADS; number++)
		put_thread(&writer, number, calls);
	block_put_ending(&encoder->out, &(struct ending){ ENDING_EXITED, 1 });
	require(!file_write(fd, buffer_text(&encoder->out)), "write");
	encoder_deinit(encoder);
	reopen(sample);
	return sample;
}

void sample_destroy(struct sample *sample)
{
	g_autofree char *folder = g_path_get_dirname(sample->path);

	run_close(sample->run);
	unlink(sample->path);
	rmdir(folder);
	g_free(sample->path);
	g_array_unref(sample->calls);
	g_array_unref(sample->levels);
	g_free(sample);
}

void sample_damage(struct sample *sample, unsigned thread, unsigned chunk)
{
	const struct thread *owner = sample->run->threads->pdata[thread];
	AUTO_CLOSE int fd = open(sample->path, O_WRONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer head = { 0 };
	struct block block;

	require(block_read(owner->trace->source, thread_chunk(owner, chunk)->offset, &head,
			   &block) == BLOCK_OK &&
			pwrite(fd, "oops", 4, (off_t)block.next - 4) == 4,
		"damage");
	reopen(sample);
}

void sample_cut(struct sample *sample, uint64_t size)
{
	require(!truncate(sample->path, (off_t)size), "cut");
	reopen(sample);
}
