#include "flush/flight.h"

#include "flush/idle_threads.h"

// Of the store, between two rounds: well under the time that a ring takes to fill.
#define SNAPSHOT_STEP (512u << 10)

uint64_t flight_due_ns(const struct flight *flight)
{
	const struct trigger *trigger = &flight->rounds->trigger;

	if (flight->rounds->output.snapshot)
		return UINT64_MAX;
	if (flight->wanted)
		return 0;
	return trigger->culprit.thread ? trigger->culprit.end + trigger->settings.after_ns
				       : UINT64_MAX;
}

void flight_begin_snapshot(struct flight *flight)
{
	struct rounds *rounds = flight->rounds;
	struct snapshot *snapshot = &flight->snapshot;
	struct culprit culprit = flight->wanted ? (struct culprit){ 0 } : rounds->trigger.culprit;
	const struct store *store = output_store(&rounds->output);

	if (culprit.thread)
		rounds->trigger.culprit.thread = 0;
	idle_threads_list(rounds, &flight->state_chunks);
	flight->wanted = false;
	flight->begun++;
	snapshot_begin(snapshot, rounds->output.sink, rounds_encoder(rounds),
		       buffer_text(&flight->start), output_log(&rounds->output, 0));
	snapshot->circle = output_circle(&rounds->output);
	snapshot->pos = store->tail;
	snapshot->end = store->head;
	snapshot->state_chunks = &flight->state_chunks;
	snapshot->from_ns =
		culprit.start - min_u64(culprit.start, rounds->trigger.settings.before_ns);
	snapshot->ending = (struct ending){ .end_ns = clock_now_ns(),
					    .trigger_thread = culprit.thread,
					    .trigger_span = culprit.id };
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
		flight_begin_snapshot(flight);
	}
	if (flight->rounds->output.circle)
		idle_threads_list(flight->rounds, &flight->state_chunks);
}
