#include "sched/sample.h"

#include <sys/resource.h>

#include "common/base/syscall.h"
#include "sched/delays.h"
#include "sched/switches.h"

// The watcher asks for a sample about every millisecond.
#define PERIOD_NS 700000
#define SAMPLE_MARK record_make_mark(MARK_SAMPLE, 0, sizeof(struct ring_sample))

// The wall clock comes last, since the kernel may switch threads on its way back from the others.
static bool read_usage(struct usage *usage)
{
	struct timespec cpu = { 0 };
	struct rusage counts = { 0 };

	if (raw_syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&cpu, 0, 0) ||
	    raw_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&counts, 0, 0))
		return false;
	*usage = (struct usage){ .wall_ns = clock_now_ns(),
				 .cpu_ns = timespec_ns(cpu),
				 .slept = (uint64_t)counts.ru_nvcsw,
				 .switches = (uint64_t)(counts.ru_nvcsw + counts.ru_nivcsw),
				 .faults = (uint64_t)(counts.ru_minflt + counts.ru_majflt),
				 .major_faults = (uint64_t)counts.ru_majflt };
	return true;
}

static void put_switches(struct ring_writer *writer, struct account *account)
{
	uint8_t room[3 * VALUE_OVERHEAD];
	struct absence absence;

	if (!switches_begin(account))
		return;
	while (switches_next(account, &absence)) {
		uint8_t *end = value_put(room, value_uint(absence.from_ns));

		end = value_put(end, value_uint(absence.to_ns - absence.from_ns));
		end = value_put(end, (struct value){ VALUE_BOOL, .uint = absence.preempted });

		struct text values = { (char *)room, (size_t)(end - room) };
		uint64_t mark = record_make_mark(MARK_SWITCH, 0, values.size);

		if (ring_make_room(writer, mark) != ROOM_MADE)
			break;
		ring_write(writer, mark, values);
	}
	switches_end(account);
}

// Return: false if the kernel does not answer.
static bool update(struct account *account, uint32_t index, uint64_t life, uint64_t *took)
{
	uint64_t start = clock_now_ns();
	struct usage usage;

	if (!read_usage(&usage))
		return false;
	*took += usage.wall_ns - start;
	if (account->totals.life == life)
		account_update(account, index, usage);
	else
		account_begin(account, index, life, (uint64_t)raw_syscall(SYS_gettid, 0, 0, 0, 0),
			      usage);
	return true;
}

enum room sched_sample(struct recording *recording, struct producer *producer,
		       const struct flow *own, uint64_t record, uint64_t *took)
{
	struct ring_writer *writer = &producer->writer;
	const struct producer *thread = flow_producer(own);
	struct account *account =
		thread && own->numbered_in == recording->number ? account_get(thread->index) : NULL;

	if (!account)
		return ROOM_MADE;
	writer->gap_ticks = recording->rings.gap_ticks;

	uint64_t life = recording->number << 40 | own->number;
	uint64_t age =
		account->totals.life == life ? clock_now_ns() - account->wall_ns : UINT64_MAX;

	// What a task's thread did before it was resumed is no part of the task.
	if (producer->sampled.life != life ||
	    (record_kind(record) == RECORD_MARK && record_mark_kind(record) == MARK_RESUME)) {
		if (age < SCHED_GAP_NS || update(account, thread->index, life, took))
			producer->sampled = account->totals;
		return ROOM_MADE;
	}

	bool after_gap = ring_has_gap(writer, writer->ring, clock_ticks(writer->clock));

	if (!after_gap && age < PERIOD_NS)
		return ROOM_MADE;

	enum room room = ring_make_room(writer, SAMPLE_MARK);

	if (room != ROOM_MADE)
		return room;
	if (!update(account, thread->index, life, took))
		return ring_make_room(writer, record);

	struct ring_sample stored = account_since(account, thread->index, &producer->sampled);
	const struct sched_sample *sample = &stored.sample;

	producer->sampled = account->totals;
	if (after_gap || sample->runnable || sample->unknown || sample->faults ||
	    ring_has_gap(writer, writer->ring, clock_ticks(writer->clock)))
		ring_write(writer, SAMPLE_MARK, (struct text){ (char *)&stored, sizeof(stored) });
	put_switches(writer, account);
	return ring_make_room(writer, record);
}

void sched_end_thread(const struct flow *own)
{
	struct recording *recording = recording_get();
	const struct producer *thread = flow_producer(own);
	struct account *account = thread ? account_find(thread->index) : NULL;

	if (!recording || !recording->rings.gap_ticks || !account)
		return;
	delays_await(account, &recording->rings);
	account->ended = account->totals.life;
	account_post(thread->index);
}
