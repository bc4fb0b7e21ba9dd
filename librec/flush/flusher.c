#include "flush/flusher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/block.h"
#include "format/file.h"
#include "hooks/closing.h"
#include "policy/mute.h"
#include "record/clock.h"

#define TICK_NS 90000000
// Ticks start this short and double, so that an early death still leaves a good time scale.
#define FIRST_TICK_NS 2000000
// Quiet rings share a write; one that has given this many bytes gets its segments back at once.
#define RELEASE_BYTES 8192
#define FRAMES_PATIENCE_NS 200000000

bool flusher_init(struct flusher *flusher, struct recording *recording, struct sink *sink,
		  struct anchor first)
{
	flusher->recording = recording;
	flusher->mapping = recording->mapping;
	flusher->sink = sink;
	flusher->drains = pages_alloc(RING_MAX * sizeof(*flusher->drains));
	if (!encoder_init(&flusher->encoder, recording->clock != CLOCK_KIND_LOGICAL))
		return false;
	timeline_init(&flusher->encoder.timeline, first);
	flusher->encoder.observe = mute_observe;
	return flusher->drains;
}

void flusher_deinit(struct flusher *flusher)
{
	for (size_t i = 0; i < flusher->drain_count; i++)
		stream_deinit(&flusher->drains[i].stream);
	pages_free(flusher->drains, RING_MAX * sizeof(*flusher->drains));
	buffer_deinit(&flusher->frames);
	encoder_deinit(&flusher->encoder);
}

void flusher_take_anchor(struct flusher *flusher)
{
	struct mapping_header *header = flusher->mapping->header;
	uint64_t number = atomic_load(&header->timeline_number) + 1;

	timeline_add(&flusher->encoder.timeline, clock_anchor(flusher->recording->clock));
	header->timelines[number % 2] = flusher->encoder.timeline;
	// ORDER(timeline_publish:A), pairs with timeline_read:A.
	atomic_store(&header->timeline_number, number);
}

// From the first failure on, the rings are emptied and counted, so that nobody waits for ever.
static void fail(struct flusher *flusher, int err)
{
	atomic_compare_exchange_strong(&flusher->mapping->header->error, &(uint64_t){ 0 },
				       (uint64_t)-err);
}

static void encode_log(struct flusher *flusher)
{
	// ORDER(log_read:A), pairs with log_append:A.
	uint64_t end =
		atomic_load_explicit(&flusher->mapping->header->log_end, memory_order_acquire);
	struct text entries = { flusher->mapping->log + flusher->log_written,
				end - flusher->log_written };

	encoder_put_log(&flusher->encoder, entries, end);
	flusher->log_written = end;
}

static void write_out(struct flusher *flusher)
{
	struct mapping_header *header = flusher->mapping->header;
	struct encoder *encoder = &flusher->encoder;

	if (encoder_failed(encoder))
		fail(flusher, -ENOMEM);
	if (!header->error && encoder->out.size)
		fail(flusher, sink_write(flusher->sink, buffer_text(&encoder->out)));
	if (header->error)
		atomic_fetch_add(&header->lost, encoder->events + encoder->lost);
	else
		flusher->lost += encoder->lost;
	encoder->out.size = encoder->events = encoder->lost = 0;
	atomic_fetch_add(&flusher->progress, 1);
}

// Writes what has been encoded, and then gives back the segments of the rings in [@from, @to).
static void release(struct flusher *flusher, size_t from, size_t to)
{
	struct recording *recording = flusher->recording;

	write_out(flusher);
	for (size_t i = from; i < to; i++) {
		struct drain *drain = &flusher->drains[i];
		struct ring *ring = &flusher->mapping->rings[i];

		if (!drain->unreleased)
			continue;
		drain->unreleased = false;
		// ORDER(ring_release:A), pairs with ring_reclaim:A.
		atomic_store(&ring->read_segment, mapping_offset(flusher->mapping, drain->segment));
		atomic_store(&ring->read_pos, drain->stream.pos);
	}
	atomic_fetch_add(&recording->releases, 1);
	if (atomic_load(&recording->waiters))
		futex_wake_all(&recording->releases);
}

static bool is_sealed(const struct flusher *flusher, uint64_t offset)
{
	return atomic_load(&mapping_segment(flusher->mapping, offset)->next);
}

// Encodes up to a chunk's worth of the records before @write_pos. Return: the bytes taken.
static size_t take_batch(struct flusher *flusher, struct drain *drain, uint64_t write_pos)
{
	struct encoder *encoder = &flusher->encoder;
	struct stream *stream = &drain->stream;
	size_t most = (CHUNK_STEPS_MAX - 64) * encoder->slot_size, taken = 0;

	while (taken < most && stream->pos < write_pos) {
		uint64_t pos = stream->pos, next;
		struct text records = { 0 };
		bool sound = segment_records(drain->segment, write_pos, &pos, &records, &next);

		// What came after write_pos was loaded may need log entries that are not yet
		// written.
		records.size = min_u64(records.size, write_pos - min_u64(pos, write_pos));
		if (!sound || !stream_encode(encoder, stream, pos, records, most - taken)) {
			fail(flusher, -EBADMSG); // the program has written over its ring
			stream->pos = pos + records.size;
		}
		taken += stream->pos - pos;
		if (!next || (sound && stream->pos < drain->segment->end))
			break;
		// While older segments are held, the open one is left for its thread to fold.
		if (taken && !is_sealed(flusher, next))
			break;
		// ORDER(ring_claim:A), pairs with ring_fold:A.
		next = atomic_fetch_or(&drain->segment->next, SEGMENT_CLAIMED);
		drain->segment = mapping_segment(flusher->mapping, next);
		drain->unreleased = true;
	}
	encoder_finish(encoder, stream);
	drain->unreleased |= taken > 0;
	return taken;
}

// Return: NULL if the ring has not begun.
static struct drain *find_drain(struct flusher *flusher, size_t index, uint64_t floor_ns)
{
	struct drain *drain = &flusher->drains[index];

	if (drain->segment)
		return drain;
	// ORDER(ring_find:A), pairs with ring_begin:A.
	uint64_t first = atomic_load(&flusher->mapping->rings[index].read_segment);

	if (!first)
		return NULL;
	stream_init(&drain->stream, index);
	drain->stream.floor_ns = floor_ns;
	drain->segment = mapping_segment(flusher->mapping, first);
	return drain;
}

// Threads are often named by their creator, after their first span.
static void check_name(struct flusher *flusher, struct drain *drain)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct stream *stream = &drain->stream;
	char path[64];

	drain->name_checked = stream->thread;
	snprintf(path, sizeof(path), "/proc/self/task/%" PRIu64 "/comm", stream->tid);
	if (!stream->thread || stream->named || stream->ended || file_slurp(path, &name) ||
	    !name.size)
		return;
	name.size--;
	if (text_equal(buffer_text(&name), text_of(stream->name)))
		return;
	text_copy(stream->name, sizeof(stream->name), buffer_text(&name));
	encoder_prepare(&flusher->encoder, stream);
	encoder_finish(&flusher->encoder, stream);
}

enum pass {
	PASS_BACKLOGS,
	PASS_ALL,
	PASS_TICK, // all, and names
	PASS_LAST,
};

static void drain_ring(struct flusher *flusher, struct drain *drain, enum pass pass, bool *more)
{
	struct stream *stream = &drain->stream;
	struct ring *ring = &flusher->mapping->rings[stream->ring];
	uint64_t backlog = flusher->recording->backlog, thread = stream->thread;
	uint64_t looked_ns = flusher->encoder.timeline.latest.ns;
	// ORDER(ring_peek:A), pairs with ring_commit:A.
	uint64_t write_pos = atomic_load_explicit(&ring->write_pos, memory_order_acquire);

	if (pass == PASS_BACKLOGS && write_pos - stream->pos < backlog / 2)
		return;
	if (stream->pos < write_pos) {
		flusher->encoder.ceiling_ns = clock_now_ns();
		flusher->encoder.spans_predate = flusher->mapping->header->spans_predate;
		flusher->encoder.rules_changed = flusher->mapping->header->rules_changed;
		encode_log(flusher);
	}
	while (stream->pos < write_pos) {
		uint64_t before = stream->pos;

		if (take_batch(flusher, drain, write_pos) >= RELEASE_BYTES ||
		    stream->pos < write_pos)
			release(flusher, stream->ring, stream->ring + 1);
		if (pass == PASS_BACKLOGS || stream->pos == before)
			break;
	}
	if (stream->pos >= write_pos)
		stream->floor_ns = looked_ns;
	*more |= stream->pos < write_pos && write_pos - stream->pos >= backlog;
	if (pass == PASS_LAST && ring_pending_overrun(ring)) {
		stream->pos++; // tells a recovery that the overrun is in the file
		stream_overrun(&flusher->encoder, stream, &ring->overrun);
		encoder_finish(&flusher->encoder, stream);
	}
	if (pass == PASS_LAST ||
	    (pass == PASS_TICK && thread == stream->thread && drain->name_checked != thread))
		check_name(flusher, drain);
}

// Return: whether a ring still has a backlog.
static bool run_pass(struct flusher *flusher, enum pass pass, uint64_t floor_ns)
{
	bool more = false;

	flusher->drain_count =
		min_u64(atomic_load(&flusher->mapping->header->ring_count), RING_MAX);
	for (size_t i = 0; i < flusher->drain_count; i++) {
		struct drain *drain = find_drain(flusher, i, floor_ns);

		if (drain)
			drain_ring(flusher, drain, pass, &more);
		if (drain && pass != PASS_BACKLOGS)
			closing_note_frames(&drain->stream);
	}
	mute_end_pass();
	closing_end_pass(pass != PASS_BACKLOGS);
	encode_log(flusher);
	release(flusher, 0, flusher->drain_count);
	return more;
}

// Frames that have had their exit, or never had a name, are no use to a child.
static void copy_frames(struct flusher *flusher, const struct stream *stream)
{
	flusher->frames.size = 0;
	for (size_t depth = stream->depth; depth; depth--) {
		uint64_t enter = stream_frames(stream)[depth].record;

		if (record_site(enter) && !(enter & RECORD_SPECIAL))
			buffer_put(&flusher->frames, &enter, sizeof(enter));
	}
}

static void serve(struct flusher *flusher, uint32_t ticket, uint32_t frames_wanted)
{
	if (frames_wanted)
		copy_frames(flusher, &flusher->drains[frames_wanted - 1].stream);
	atomic_store(&flusher->served, ticket);
	futex_wake_all(&flusher->served);
}

static void sleep_until(struct recording *recording, uint64_t deadline_ns)
{
	uint64_t now = clock_now_ns();

	if (now < deadline_ns &&
	    atomic_compare_exchange_strong(&recording->doorbell, &(uint32_t){ 0 }, BELL_ASLEEP))
		futex_wait(&recording->doorbell, BELL_ASLEEP, deadline_ns - now);
}

void flusher_run(struct flusher *flusher)
{
	const struct anchor *latest = &flusher->encoder.timeline.latest;
	uint64_t period = FIRST_TICK_NS, tick_ns = latest->ns + period;
	uint64_t floor_ns = flusher->encoder.timeline.origin.ns;
	enum pass pass = PASS_BACKLOGS;

	while (pass != PASS_LAST) {
		uint32_t bell = atomic_exchange(&flusher->recording->doorbell, 0);
		uint32_t ticket = atomic_load(&flusher->requested);
		bool asked = ticket != atomic_load(&flusher->served);
		uint32_t frames_wanted = asked ? atomic_load(&flusher->frames_wanted) : 0;

		pass = asked || bell & BELL_STARVED || closing_is_due() ? PASS_ALL : PASS_BACKLOGS;
		flusher_take_anchor(flusher);
		if (latest->ns >= tick_ns) {
			pass = PASS_TICK;
			period = min_u64(2 * period, TICK_NS);
			tick_ns = latest->ns + period;
		}
		if (atomic_load(&flusher->stopping))
			pass = PASS_LAST;

		bool more = run_pass(flusher, pass, floor_ns);

		floor_ns = latest->ns;
		if (asked)
			serve(flusher, ticket, frames_wanted);
		if (!more && pass != PASS_LAST)
			sleep_until(flusher->recording, tick_ns);
	}
	// Later requests have nothing to wait for.
	serve(flusher, atomic_load(&flusher->requested) + INT32_MAX / 2, 0);
}

int flusher_end_trace(struct flusher *flusher, struct ending *ending)
{
	AUTO_BUFFER struct buffer block = { 0 };
	struct mapping_header *header = flusher->mapping->header;

	ending->lost = header->lost;
	ending->error = header->error;
	block_put_ending(&block, ending);

	int err = block.failed ? -ENOMEM : sink_write(flusher->sink, buffer_text(&block));

	fail(flusher, err);
	ending->error = header->error;
	return err;
}

int flusher_flush(struct flusher *flusher, uint64_t patience_ns)
{
	uint32_t ticket = atomic_fetch_add(&flusher->requested, 1) + 1, served;
	uint64_t start = clock_now_ns();

	recording_ring_bell(flusher->recording, BELL_REQUEST);
	while ((int32_t)((served = atomic_load(&flusher->served)) - ticket) < 0) {
		uint64_t waited = clock_now_ns() - start;

		if (waited >= patience_ns)
			return -ETIMEDOUT;
		futex_wait(&flusher->served, served, min_u64(patience_ns - waited, TICK_NS));
	}
	return -(int)atomic_load(&flusher->mapping->header->error);
}

const struct buffer *flusher_open_frames(struct flusher *flusher, const struct lane *lane)
{
	atomic_store(&flusher->frames_wanted, (uint32_t)(lane - lanes->lane) + 1);

	int err = flusher_flush(flusher, FRAMES_PATIENCE_NS);

	atomic_store(&flusher->frames_wanted, 0);
	return err == -ETIMEDOUT ? NULL : &flusher->frames;
}

bool flusher_left_spans_open(const struct flusher *flusher)
{
	for (size_t i = 0; i < flusher->drain_count; i++)
		if (flusher->drains[i].stream.depth)
			return true;
	return false;
}

void flusher_stop(struct flusher *flusher)
{
	atomic_store(&flusher->stopping, true);
	recording_ring_bell(flusher->recording, BELL_REQUEST);
}
