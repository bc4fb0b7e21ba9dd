// One ring's writer and reader, on one thread, a step at a time. After every step the books must
// balance, both for the flusher and for whoever would read the ring after a death.
#include <criterion/criterion.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "common/ring/copy.h"
#include "common/ring/reader.h"
#include "common/ring/try_write.h"
#include "common/ring/writer.h"
#include "random.h"

#define SEGMENT_SIZE (16u << 10)
#define FILE_SIZE (RING_FILE_LOG + (1u << 20))

// What a stretch of records accounts for.
struct books {
	uint64_t events, marks, lost;
	int64_t depth;
	uint32_t last_site; // calls are numbered by their sites
};

static struct mapping mapping;
static struct text file;
static struct rings rings;
static struct ring_writer writer;
static struct ring_reader reader;
static struct ring_piece piece;
static bool has_piece, holding;
static struct books written, taken, released;
static uint64_t sheds, overruns, waits, lost_races, renewals, half_plans;
static uint64_t renews; // a seed, or 0 to make all room inside a guard
static uint64_t no_rseq;
static struct rec_thread_ thread;

static void map_file(void)
{
	int fd = memfd_create("rings", 0);

	cr_assert(!ftruncate(fd, FILE_SIZE) && !mapping_init(&mapping, fd, FILE_SIZE, 0));
	cr_assert(mapping_require_ring(&mapping, 0));
	file = (struct text){ mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0), FILE_SIZE };
	close(fd);
}

TestSuite(ring, .init = map_file);

static void begin(bool wait)
{
	cr_assert(mapping.pool.used < RING_FILE_ALIGN + 6 * SEGMENT_SIZE);
	for (uint64_t at = 0; at < mapping.pool.used; at += 4096)
		memset(mapping_at(&mapping, mapping.pool.start + at), 0, CACHE_LINE);
	mapping.pool.used = 0;
	rings = (struct rings){ &mapping,         CLOCK_KIND_LOGICAL,
				.wait = wait,     .segment_size = SEGMENT_SIZE,
				.segment_max = 4, .shared_max = 4 };
	memset(rings_at(&rings, 0), 0, sizeof(struct ring));
	cr_assert(!ring_find(&reader, &rings, 0));
	cr_assert(ring_begin(&writer, &rings, 0) && ring_find(&reader, &rings, 0));
	thread =
		(struct rec_thread_){ &writer.lane, (uint64_t *)&writer.ring->write_pos, &no_rseq };
	written = taken = released = (struct books){ 0 };
	has_piece = holding = false;
}

static void count_overrun(struct books *books, struct overrun overrun)
{
	books->events += overrun.events;
	books->lost += overrun.events;
	books->marks += overrun.marks;
	books->depth += (int64_t)(overrun.opened - overrun.closed);
}

static void count(struct books *books, struct text records)
{
	for (size_t at = 0; at < records.size; at += record_size(load_u64(records.data + at), 8)) {
		uint64_t record = load_u64(records.data + at);
		struct cursor values =
			cursor_of(text_slice(records, at + 8, record_values_size(record)));
		struct overrun overrun = { 0 };

		if (record_kind(record) == RECORD_GAP) {
			overrun.events = record_key(record);
			overrun.marks = record_site(record);
		} else if (record_kind(record) != RECORD_MARK) {
			books->events++;
			books->depth += record & RECORD_EXIT ? -1 : 1;
		} else if (record_mark_kind(record) == MARK_OVERRUN) {
			overrun.events = value_next_uint(&values);
			overrun.closed = value_next_uint(&values);
			overrun.opened = value_next_uint(&values);
			value_next_uint(&values);
			overrun.marks = value_next_uint(&values);
		} else {
			books->marks += record_is_programs_mark(record);
		}
		count_overrun(books, overrun);
		if (record_kind(record) != RECORD_FUNCTION)
			continue;
		if (record_site(record) <= books->last_site)
			cr_assert_fail("call %u came twice, or late", record_site(record));
		books->last_site = record_site(record);
	}
}

static bool balance(const struct books *books)
{
	return books->events == written.events && books->marks == written.marks &&
	       books->depth == written.depth && (!rings.wait || !books->lost);
}

static bool fits(uint64_t record)
{
	return writer.ring->write_pos + record_size(record, 8) <= writer.limit;
}

static bool put(uint64_t record)
{
	static const char values[RECORD_VALUES_MAX];
	uint64_t allowed = writer.renewable;

	// As if a signal came after so many steps of a journal.
	if (allowed && renews && !fits(record)) {
		writer.renewable = writer.progress + random_below(&renews, 700);
		renewals += ring_try_renew(&writer, &thread, record);
		half_plans += writer.limit == 0 && writer.progress >= writer.renewable - 8;
	}

	enum room room = ring_make_room(&writer, record);

	waits += room == ROOM_WAIT;
	overruns += room == ROOM_NONE;
	if (room == ROOM_WAIT)
		return false;
	if (room == ROOM_MADE)
		ring_write(&writer, record, (struct text){ values, record_values_size(record) });
	else
		ring_overrun(&writer, record);
	if (record_kind(record) == RECORD_MARK)
		written.marks++;
	else
		count(&written, (struct text){ (const char *)&record, sizeof(record) });
	return true;
}

static uint64_t next_enter(void)
{
	return record_make(record_word(written.last_site + 1, RECORD_FUNCTION), 0);
}

// Writes until the segment changes or there is no room. With @deep, no call ends, so none is shed.
static void fill_segment(bool deep)
{
	const struct handle *segment = writer.queue.current;
	uint64_t before = writer.ring->sheds, enter;
	bool was_claimed =
		writer.queue.previous && writer.queue.previous->segment->next & SEGMENT_CLAIMED;

	do {
		if (!put(enter = next_enter()))
			break;
		if (!deep && put(record_make_mark(MARK_LOG, 1, 2000)))
			put(enter + RECORD_EXIT);
	} while (writer.queue.current == segment && !ring_pending_overrun(writer.ring));
	sheds += writer.ring->sheds - before;
	lost_races += was_claimed && !rings.wait && !writer.queue.free_count;
}

// Peeking and moving past are a step each, so that the writer can come between them.
static void step_reader(void)
{
	if (!has_piece) {
		ring_aim(&reader);
		piece = ring_peek(&reader);
	} else {
		count(&taken, piece.records);
		holding |= piece.records.size;
		ring_move_past(&reader, &piece, holding);
	}
	has_piece = !has_piece;
}

static void release(void)
{
	ring_release(&reader);
	released = taken;
	holding = false;
}

static bool survives_death(void)
{
	static struct buffer pieces;
	struct books books = released;
	struct ring_piece copied;
	struct ring_copy copy;

	pieces.size = 0;
	ring_copy_take(&copy, file, 0, &pieces);
	for (struct cursor cur = cursor_of(buffer_text(&pieces)); ring_copy_next(&cur, &copied);)
		count(&books, copied.records);
	count_overrun(&books, copy.overrun);
	return balance(&books) && copy.reached == copy.write_pos;
}

static bool empties(void)
{
	const struct overrun *overrun = ring_pending_overrun(writer.ring);

	while (has_piece || ring_aim(&reader)) {
		step_reader();
		release();
	}
	if (overrun)
		count_overrun(&taken, *overrun);
	return balance(&taken) && !reader.damaged;
}

enum step {
	FILL,
	READ,
	RELEASE,
	FILL_DEEP,
};

static bool take_step(enum step step)
{
	if (step == READ)
		step_reader();
	else if (step == RELEASE)
		release();
	else
		fill_segment(step == FILL_DEEP);
	return survives_death();
}

// An order is a number whose digits, to base 3, are steps. They start from each degree of fullness.
static void try_every_order(bool wait)
{
	enum {
		STEPS = 8,
		ORDERS = 6561
	};

	for (int filled = 0; filled < 7; filled++) {
		for (int order = 0; order < ORDERS; order++) {
			bool sound = true;

			begin(wait);
			for (int i = 0; i < filled; i++)
				fill_segment(false);
			for (int i = 0, rest = order; i < STEPS; i++, rest /= 3)
				sound &= take_step(rest % 3);
			if (!sound || !empties())
				cr_assert_fail("order %d, after %d segments", order, filled);
		}
	}
}

Test(ring, every_order_of_drop_claim_and_release_balances)
{
	try_every_order(false);
	cr_assert(sheds && !waits);
}

Test(ring, a_writer_that_waits_loses_nothing_in_any_order)
{
	try_every_order(true);
	cr_assert(waits && !sheds && !overruns);
}

Test(ring, long_random_orders_balance_through_overruns)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		uint64_t state = seed;

		begin(false);
		for (int i = 0; i < 150; i++) {
			static const enum step steps[] = { FILL, FILL, FILL_DEEP, RELEASE, READ,
							   READ, READ, READ,      READ,    READ };

			if (!take_step(steps[random_below(&state, 5 + seed % 6)]))
				cr_assert_fail("seed %lu, step %d", seed, i);
		}
		cr_assert(empties(), "seed %lu", seed);
	}
	cr_assert(sheds && overruns && lost_races);
}

Test(ring, a_plan_may_stop_at_any_store)
{
	for (uint64_t seed = 1; seed <= 400; seed++) {
		uint64_t state = renews = seed;

		begin(seed % 2);
		for (int i = 0; i < 100; i++) {
			static const enum step steps[] = { FILL, RELEASE, READ, READ, READ, READ };

			if (!take_step(steps[random_below(&state, 4 + seed % 3)]))
				cr_assert_fail("seed %lu, step %d", seed, i);
		}
		cr_assert(empties(), "seed %lu", seed);
	}
	cr_assert(renewals > 100 && half_plans > 100);
}

// As if a handler recorded while a probe was about to store. Return: the pin of that probe.
static struct pin *interrupt_reservation(void)
{
	uint64_t reservation = writer.reservation = writer.ring->write_pos + 1;
	struct pin *pin = writer.pins;

	cr_assert(put(next_enter()) && empties());
	while (pin->reservation != reservation)
		cr_assert(++pin < writer.pins + PINS_MAX);
	return pin;
}

Test(ring, a_pin_outlasts_later_ones_and_outranks_abandoned_ones)
{
	begin(true);
	for (int i = 0; i < PINS_MAX - 1; i++)
		interrupt_reservation(); // their handlers left by longjmp()

	struct pin *outer = interrupt_reservation(), was = *outer;

	for (int i = 0; i < 3 * PINS_MAX; i++) {
		interrupt_reservation()->reservation = 0;
		cr_assert(outer->reservation == was.reservation);
		cr_assert(writer.queue.current != was.handle);
	}
}

Test(ring, a_probe_with_a_stale_position_leaves_the_pin_of_the_one_it_interrupted)
{
	uint64_t record = next_enter();

	begin(true);

	struct pin *outer = interrupt_reservation();
	uint64_t pos = outer->reservation - 1;

	cr_assert(!commit_by_reservation(&writer, thread.write_pos, pos, &record, sizeof(record)));
	cr_assert_eq(outer->reservation, pos + 1);
}

// Any other record would void the overrun, and a death could come straight after it.
Test(ring, a_pending_overrun_is_the_next_record)
{
	for (int is_still = 0; is_still < 2; is_still++) {
		begin(false);
		while (!ring_pending_overrun(writer.ring))
			fill_segment(true);
		empties();
		rings.is_adaptive = is_still;
		writer.ring->seen_pos = writer.ring->write_pos;
		writer.reservation = is_still ? 0 : writer.ring->write_pos + 1;
		cr_assert(put(next_enter()));

		uint64_t first = load_u64(writer.queue.current->segment->records);

		cr_assert_eq(record_mark_kind(first), MARK_OVERRUN);
	}
}

static volatile bool was_wiped;

static void wipe_waiters(int signal)
{
	(void)signal;
	was_wiped |= atomic_exchange(&rings.waiters, 0);
}

Test(ring, a_fork_during_a_wait_leaves_the_child_no_waiters)
{
	begin(true);
	signal(SIGALRM, wipe_waiters);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	while (!was_wiped)
		ring_wait(&rings, writer.ring, writer.queue.oldest->offset);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	cr_assert_eq(rings.waiters, 0);
}

#ifdef __x86_64__
#define TRAP_FLAG 0x100

static int instructions_left;
static bool interrupted;

// Records through every segment, so that one which is not pinned is written again.
static void interrupt(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (instructions_left--)
		return;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	interrupted = true;
	for (int i = 0; i < 5; i++) {
		fill_segment(false);
		while (i < 4 && (has_piece || ring_aim(&reader)))
			step_reader(), release();
	}
}

static __attribute__((noinline)) void set_flags(uint64_t flags)
{
	__asm__ volatile("push %0; popf" : : "r"(flags) : "cc", "memory");
}

Test(ring, without_rseq_a_handler_may_come_at_any_instruction)
{
	int instruction = 0, pins = 0;

	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = interrupt, .sa_flags = SA_SIGINFO },
		  NULL);
	for (interrupted = true; interrupted; instruction++) {
		uint64_t draft[2], exit = next_enter() + RECORD_EXIT;

		begin(true);
		put(next_enter());
		instructions_left = instruction;
		interrupted = false;
		set_flags(TRAP_FLAG);

		uint64_t stored = ring_try_write(&writer, &thread, false, exit, draft, 0);

		set_flags(0);
		pins += !stored && writer.pins[0].handle;
		if (stored)
			count(&written, (struct text){ (const char *)&exit, sizeof(exit) });
		cr_assert(survives_death() && empties() && !ring_has_late_writer(&writer), "at %d",
			  instruction);
	}
	cr_assert(pins > 3 && instruction > 20);
}
#endif

Test(ring, a_write_position_past_the_segment_is_damage)
{
	begin(false);
	put(next_enter());
	writer.ring->write_pos += SEGMENT_SIZE;
	step_reader();
	cr_assert(reader.damaged && !piece.records.size);
}

Test(ring, a_closed_ring_takes_no_record_until_room_is_made)
{
	uint64_t draft[2];

	begin(false);
	put(next_enter());
	cr_assert_eq(ring_try_write(&writer, &thread, true, record_word(7, 0), draft, 0),
		     record_make(record_word(7, 0), 8));
	ring_close(&writer);
	cr_assert_eq(ring_try_write(&writer, &thread, true, record_word(7, 0), draft, 0), 0);
	cr_assert(writer.ring->write_pos == 16 && !writer.lane.logical_limit);
}
