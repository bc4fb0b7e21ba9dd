#include "flush/flusher.h"

#include <errno.h>

#include "common/clock/clock.h"
#include "control/adapt.h"
#include "control/mute.h"
#include "flush/chores.h"
#include "flush/idle_threads.h"
#include "patch/draining.h"

#define TICK_NS 90000000
// Ticks start this short and double, so that an early death still leaves a good time scale.
#define FIRST_TICK_NS 2000000
#define DOZE_NS_MIN 50000
#define DOZE_NS_MAX 20000000
// How long a fork waits to learn its open spans. REC_FULL=wait puts a whole trace before speed.
#define FRAMES_PATIENCE_NS 200000000
#define FRAMES_WAIT_PATIENCE_NS 3000000000

enum pass {
	PASS_BACKLOGS,
	PASS_ALL,
	PASS_TICK, // all, and names
	PASS_LAST,
};

bool flusher_init(struct flusher *flusher, struct recording *recording, struct sink *sink,
		  const struct settings *settings, struct anchor first)
{
	flusher->recording = recording;
	flusher->flight.rounds = &flusher->rounds;
	if (!rounds_init(&flusher->rounds, recording, sink, settings))
		return false;
	timescale_init(&rounds_encoder(&flusher->rounds)->timescale, first);
	return !rings_are_watched(&recording->rings) ||
	       watch_start(&flusher->watch, &recording->rings, sink->private_table);
}

void flusher_end_workers(struct flusher *flusher)
{
	workers_stop(&flusher->rounds.workers);
	watch_stop(&flusher->watch);
	mute_stop();
	adapt_stop();
}

void flusher_deinit(struct flusher *flusher)
{
	rounds_deinit(&flusher->rounds);
	buffer_deinit(&flusher->rotation.start);
	buffer_deinit(&flusher->flight.start);
	buffer_deinit(&flusher->flight.state_chunks);
	buffer_deinit(&flusher->flight.last_chunks);
	buffer_deinit(&flusher->heritage.list);
}

void flusher_take_anchor(struct flusher *flusher)
{
	struct rings *rings = &flusher->recording->rings;
	struct ring_file_header *header = rings->mapping->header;
	struct timescale *timescale = &rounds_encoder(&flusher->rounds)->timescale;
	uint64_t number = atomic_load(&header->timescale_number) + 1;

	timescale_add(timescale, clock_anchor(rings->clock));
	header->timescales[number % 2] = *timescale;
	// ORDER(timescale_publish:A), pairs with timescale_read:A.
	atomic_store(&header->timescale_number, number);
	// The counters of other processors run at very different rates.
	if (rings->gap_ticks && rings->clock > CLOCK_KIND_RDTSC && timescale->scale)
		rings->gap_ticks = (uint32_t)min_u64(
			(uint64_t)(((u128)SCHED_GAP_NS << SCALE_SHIFT) / timescale->scale) + 1,
			INT32_MAX);
}

// After a pass that has taken all.
static void look_over(struct rounds *rounds, enum pass pass)
{
	struct encoder *encoder = rounds_encoder(rounds);
	// Reading a name opens a file, which in the program's table would take a number from it.
	bool checks_names = pass == PASS_TICK && rounds->output.sink->private_table;

	for (size_t i = 0; i < rounds->consumer_count; i++) {
		struct consumer *consumer = rounds_consumer(rounds, i);
		uint64_t number = consumer->thread.number;

		if (!consumer->reader.ring)
			continue;
		if (pass == PASS_LAST)
			consumer_take_overrun(consumer, encoder);
		if (pass == PASS_LAST && rounds->recording->rings.gap_ticks)
			consumer_take_last_sample(consumer, encoder);
		// A thread's creator gets one tick to name it.
		bool name_due = pass == PASS_LAST || (checks_names && consumer->seen == number &&
						      consumer->name_checked != number);

		if (name_due && consumer_check_name(consumer))
			idle_threads_restate(rounds, consumer);
		if (pass == PASS_TICK)
			consumer->seen = number;
		draining_note_frames(&consumer->thread);
		// Once the recording is closed, no exit is stored.
		if (rounds->triggers.open_bits && rounds->recording->open)
			triggers_look(&rounds->triggers, consumer, encoder->timescale.latest.ns);
	}
}

// Return: whether there is more to do at once.
static bool run_pass(struct flusher *flusher, enum pass pass, uint64_t floor_ns)
{
	struct rounds *rounds = &flusher->rounds;
	bool more, copying;

	rounds_aim(rounds, pass == PASS_BACKLOGS ? flusher->recording->rings.backlog / 2 : 1,
		   floor_ns);

	do {
		rotation_tend(&flusher->rotation, rounds);
		more = rounds_run(rounds);
		copying = flight_tend(&flusher->flight);
	} while (more && pass != PASS_BACKLOGS);
	if (pass != PASS_BACKLOGS)
		look_over(rounds, pass);
	mute_end_pass();
	adapt_end_pass(rounds_encoder(rounds)->timescale.latest.ns);
	draining_end_pass(pass != PASS_BACKLOGS);
	output_put(&rounds->output, rounds_encoder(rounds));
	return copying || more;
}

static void list_heritage(struct flusher *flusher, uint32_t own_ring)
{
	flusher->heritage.list.size = 0;
	flusher->heritage.is_cut = false;
	for (size_t i = 0; i < flusher->rounds.consumer_count; i++) {
		const struct consumer *consumer = rounds_consumer(&flusher->rounds, i);

		if (i == own_ring || consumer->thread.is_task)
			heritage_add(&flusher->heritage, consumer);
	}
}

static void serve(struct flusher *flusher, uint32_t ticket, uint32_t frames_wanted)
{
	if (frames_wanted)
		list_heritage(flusher, frames_wanted - 1);
	// ORDER(flusher_serve:A), pairs with flusher_wait:A.
	atomic_store(&flusher->served, ticket);
	futex_wake_all(&flusher->served);
}

// While rings fill, the flusher comes back by itself at about the rate at which they do. No thread
// of the program then makes a system call to wake it.
static void adjust_doze(struct flusher *flusher, uint32_t bell)
{
	uint64_t ns = flusher->doze_ns;

	if (bell & (BELL_BACKLOG | BELL_URGENT) && !ns)
		ns = DOZE_NS_MIN;
	else if (bell & BELL_URGENT)
		ns /= 2;
	else if (bell & BELL_BACKLOG)
		ns -= ns / 8;
	else if (!(bell & (BELL_STARVED | BELL_REQUEST)))
		ns += ns / 4;
	flusher->doze_ns = !ns || ns > DOZE_NS_MAX ? 0 : max_u64(ns, DOZE_NS_MIN);
}

static void sleep_until(struct flusher *flusher, uint64_t deadline_ns)
{
	_Atomic uint32_t *doorbell = &flusher->recording->rings.doorbell;
	uint32_t state = flusher->doze_ns ? BELL_DOZING : BELL_ASLEEP;
	uint64_t now = clock_now_ns(), most = flusher->doze_ns ? flusher->doze_ns : UINT64_MAX;

	if (now < deadline_ns && atomic_compare_exchange_strong(doorbell, &(uint32_t){ 0 }, state))
		futex_wait(doorbell, state, min_u64(deadline_ns - now, most));
}

void flusher_run(struct flusher *flusher)
{
	const struct timescale *timescale = &rounds_encoder(&flusher->rounds)->timescale;
	struct recording *recording = flusher->recording;
	struct flight *flight = &flusher->flight;
	uint64_t period = FIRST_TICK_NS, tick_ns = timescale->latest.ns + period;
	uint64_t floor_ns = timescale->origin.ns;
	enum pass pass = PASS_BACKLOGS;

	while (pass != PASS_LAST) {
		// ORDER(bell_answer:A), pairs with bell_ring:A.
		uint32_t bell = atomic_exchange(&recording->rings.doorbell, 0);
		// ORDER(flusher_look:A), pairs with flusher_ask:A. Both loads.
		bool stopping = atomic_load(&flusher->stopping);
		uint32_t ticket = atomic_load(&flusher->requested);
		bool asked = ticket != atomic_load(&flusher->served);
		uint32_t frames_wanted = asked ? atomic_exchange(&flusher->frames_wanted, 0) : 0;

		adjust_doze(flusher, bell);
		flusher_take_anchor(flusher);
		// A request may have been meant for the recording before.
		flight->wanted |=
			atomic_exchange(&recording->snapshot_wanted, false) && recording->keeps;

		bool snapshot_due = timescale->latest.ns >= flight_due_ns(flight);
		bool has_mail = requests_are_new(&flusher->requests, flight);

		pass = asked || has_mail || snapshot_due || bell & BELL_STARVED || draining_is_due()
			       ? PASS_ALL
			       : PASS_BACKLOGS;
		if (timescale->latest.ns >= tick_ns) {
			pass = PASS_TICK;
			period = min_u64(2 * period, TICK_NS);
			tick_ns = timescale->latest.ns + period;
		}
		if (pass == PASS_TICK && period == TICK_NS)
			flusher->is_orphaned = chores_find_program_gone(
				flusher_thread_count(flusher), &flusher->exit_status);
		if (stopping || flusher->is_orphaned)
			pass = PASS_LAST;

		bool more = run_pass(flusher, pass, floor_ns);

		floor_ns = timescale->latest.ns;
		if (pass >= PASS_TICK || children_are_looked_at(&flusher->children))
			children_tend(&flusher->children, &flusher->rounds, pass == PASS_LAST);
		more |= children_are_looked_at(&flusher->children);
		if (pass >= PASS_TICK)
			chores_tend_ring_file(&flusher->rounds, flusher->ring_fd);
		if (snapshot_due)
			flight_begin_snapshot(flight, timescale->latest.ns);
		if (asked)
			serve(flusher, ticket, frames_wanted);
		if (has_mail || flusher->requests.snapshot)
			requests_serve(&flusher->requests, flight);
		if (!more && !snapshot_due && pass != PASS_LAST)
			sleep_until(flusher, min_u64(tick_ns, flight_due_ns(flight)));
	}
	flight_finish(flight);
	requests_serve(&flusher->requests, flight);
	// Later requests have nothing to wait for.
	serve(flusher, atomic_load(&flusher->requested) + INT32_MAX / 2, 0);
}

int flusher_flush(struct flusher *flusher, uint64_t patience_ns)
{
	// ORDER(flusher_ask:A), pairs with flusher_look:A.
	uint32_t ticket = atomic_fetch_add(&flusher->requested, 1) + 1, served;
	uint64_t start = clock_now_ns();

	rings_wake_flusher(&flusher->recording->rings, BELL_REQUEST);
	// ORDER(flusher_wait:A), pairs with flusher_serve:A.
	while ((int32_t)((served = atomic_load(&flusher->served)) - ticket) < 0) {
		uint64_t waited = clock_now_ns() - start;

		if (waited >= patience_ns)
			return -ETIMEDOUT;
		futex_wait(&flusher->served, served, min_u64(patience_ns - waited, TICK_NS));
	}
	return -(int)atomic_load(&flusher->recording->rings.mapping->header->error);
}

struct heritage *flusher_get_heritage(struct flusher *flusher, const struct producer *own)
{
	atomic_store(&flusher->frames_wanted, (own ? own->index : RING_MAX) + 1);

	int err = flusher_flush(flusher, flusher->recording->rings.wait ? FRAMES_WAIT_PATIENCE_NS
									: FRAMES_PATIENCE_NS);

	atomic_store(&flusher->frames_wanted, 0);
	return err == -ETIMEDOUT ? NULL : &flusher->heritage;
}

bool flusher_left_spans_open(const struct flusher *flusher)
{
	for (size_t i = 0; i < flusher->rounds.consumer_count; i++)
		if (rounds_consumer(&flusher->rounds, i)->thread.depth)
			return true;
	return false;
}

void flusher_stop(struct flusher *flusher)
{
	// ORDER(flusher_ask:A), pairs with flusher_look:A.
	atomic_store(&flusher->stopping, true);
	rings_wake_flusher(&flusher->recording->rings, BELL_REQUEST);
}
