#include "flush/flight.h"

#include "common/base/file.h"
#include "flush/idle_threads.h"

// Of the store, between two rounds: well under the time that a ring takes to fill.
#define SNAPSHOT_STEP (512u << 10)

uint64_t flight_due_ns(const struct flight *flight)
{
	if (flight->rounds->output.snapshot)
		return UINT64_MAX;
	if (flight->wanted)
		return 0;
	return triggers_due_ns(&flight->rounds->triggers);
}

// A thread that hangs, or one that it waits for, may have taken its locks long ago.
static void keep_last_chunks(struct flight *flight)
{
	flight->last_chunks.size = 0;
	for (size_t i = 0; i < flight->rounds->consumer_count; i++) {
		const struct thread_encoder *thread = &rounds_consumer(flight->rounds, i)->thread;

		buffer_put(&flight->last_chunks, &(uint64_t){ thread->ended ? 0 : thread->pos },
			   sizeof(uint64_t));
	}
	flight->snapshot.last_chunks = buffer_text(&flight->last_chunks);
}

// The firings that are due by @now_ns share the snapshot. Its ending names the first.
static void take_firings(struct flight *flight, uint64_t now_ns)
{
	struct snapshot *snapshot = &flight->snapshot;
	AUTO_BUFFER struct buffer entries = { 0 };
	char text[TRIGGER_TEXT_MAX];

	for (struct firing firing; triggers_take_due(&flight->rounds->triggers, now_ns, &firing);) {
		if (!snapshot->ending.trigger_thread) {
			snapshot->ending.trigger_thread = firing.entry.thread;
			snapshot->ending.trigger_span = firing.entry.span;
			snapshot->from_ns = firing.from_ns;
		}
		snapshot->from_ns = min_u64(snapshot->from_ns, firing.from_ns);
		if (firing.entry.open && !snapshot->last_chunks.size)
			keep_last_chunks(flight);
		trigger_format(&firing.settings, text);
		firing.entry.trigger = text_of(text);
		entry_put(&entries, ENTRY_FIRING, &firing.entry);
	}
	snapshot_add_entries(snapshot, rounds_encoder(flight->rounds), buffer_text(&entries));
}

void flight_begin_snapshot(struct flight *flight, uint64_t now_ns)
{
	struct rounds *rounds = flight->rounds;
	struct snapshot *snapshot = &flight->snapshot;
	const struct store *store = output_store(&rounds->output);
	struct moment moment = { clock_now_ns(), clock_ticks(rounds->recording->rings.clock) };

	snapshot_begin(snapshot, rounds->output.sink, rounds_encoder(rounds),
		       buffer_text(&flight->start), output_log(&rounds->output, 0));
	if (!flight->wanted)
		take_firings(flight, now_ns);
	moment.culprit = snapshot->ending.trigger_thread;
	idle_threads_list(rounds, &flight->state_chunks, &moment);
	flight->wanted = false;
	flight->begun++;
	snapshot->circle = output_circle(&rounds->output);
	snapshot->pos = store->tail;
	snapshot->end = store->head;
	snapshot->state_chunks = &flight->state_chunks;
	snapshot->ending.end_ns = moment.ns;
	ring_file_account(rounds->mapping->header, &snapshot->ending);
	rounds->output.snapshot = snapshot;
}

static void end_snapshot(struct flight *flight)
{
	char path[PATH_MAX];
	int number = snapshot_end(&flight->snapshot, flight->number + 1, path);

	flight->rounds->output.snapshot = NULL;
	flight->ended++;
	flight->error = number < 0 ? number : 0;
	if (flight->error) {
		flight->first_error = flight->failed++ ? flight->first_error : number;
		return;
	}
	flight->saved++;
	flight->number = number;
	memcpy(flight->path, path, sizeof(path));
}

bool flight_tend(struct flight *flight)
{
	struct output *output = &flight->rounds->output;
	const struct store *store = output_store(output);

	if (!output->circle)
		return false;
	if (store->head >= flight->restate_at && store->head > store->size / 2) {
		idle_threads_restate_before(flight->rounds, store->head - store->size / 2);
		flight->restate_at = store->head + store->size / 8;
	}
	if (!output->snapshot)
		return false;
	snapshot_copy(output->snapshot, output->snapshot->pos + SNAPSHOT_STEP);
	atomic_fetch_add(&output->progress, 1);
	if (output->snapshot->pos == output->snapshot->end)
		end_snapshot(flight);
	return output->snapshot;
}

void flight_finish(struct flight *flight)
{
	for (;;) {
		while (flight_tend(flight))
			;
		if (flight_due_ns(flight) == UINT64_MAX)
			break;
		flight_begin_snapshot(flight, UINT64_MAX);
	}
	if (flight->rounds->output.circle)
		idle_threads_list(flight->rounds, &flight->state_chunks, NULL);
}
