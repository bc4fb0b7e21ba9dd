#include "emit/put.h"

#include <sys/prctl.h>

#include "common/base/file.h"
#include "policy/subtree.h"
#include "sched/sample.h"
#include "thread/guard.h"
#include "thread/self.h"

atomic_bool rings_are_borrowed;

const char *current_thread_name(void)
{
	if (!self.flow->named)
		prctl(PR_GET_NAME, self.flow->name);
	return self.flow->name;
}

static enum room introduce(struct producer *producer, struct recording *recording, uint64_t tid,
			   const char *name)
{
	uint8_t values[5 * VALUE_OVERHEAD + THREAD_NAME_MAX];
	struct flow *flow = self.flow;
	enum room room = ring_make_room(&producer->writer,
					record_make_mark(MARK_THREAD_BEGIN, 0, sizeof(values)));

	if (room != ROOM_MADE)
		return room;
	flow->number = atomic_fetch_add(&recording->threads, 1) + 1;
	flow->numbered_in = recording->number;

	uint8_t *end = value_put(values, value_uint(flow->number));

	end = value_put(end, value_uint(flow->handle ? 0 : tid));
	end = value_put(end, value_string(text_of(name)));
	end = value_put(end, value_uint(flow->named));
	end = value_put(end, value_uint(!!flow->handle));

	struct text text = { (const char *)values, (size_t)(end - values) };

	ring_write(&producer->writer, record_make_mark(MARK_THREAD_BEGIN, 0, text.size), text);
	producer->begun = true;
	return ROOM_MADE;
}

// Enters the frames that were open at a fork, or at an attach.
static enum room inherit(struct ring_writer *writer, struct flow *flow)
{
	struct text *enters = &flow->inherited;

	if (flow->inherited_at != stop_count)
		enters->size = 0;
	for (; enters->size; enters->size -= sizeof(uint64_t)) {
		uint64_t enter = load_u64(enters->data + enters->size - sizeof(enter));
		enum room room = ring_make_room(writer, enter);

		if (room != ROOM_MADE)
			return room;
		ring_write(writer, record_is_jump(enter) ? enter : enter | RECORD_QUIET,
			   text_of(""));
	}
	return ROOM_MADE;
}

// Events that no ring can count are counted for the whole process, where that outlives a death. The
// flow has no ring yet, or an interrupted probe is about to move it on and so void an overrun. What
// they did to the stack is kept for the next record, so that nothing appears under a false parent.
static uint64_t drop_unseen(uint64_t record)
{
	const struct producer *producer = flow_producer(self.flow);
	bool interrupts = self.switching || (producer && ring_is_reserved(&producer->writer));
	enum omission cause = interrupts                 ? OMITTED_IN_SWITCH
			      : self.flow->is_past_limit ? OMITTED_PAST_TASKS
							 : OMITTED_NO_RING;

	if (!recording_omit(cause, record_is_event(record)))
		return 0;
	overrun_add(&self.flow->unseen, record);
	self.flow->unseen.events -= record_is_event(record);
	if (flow_producer(self.flow))
		ring_close(&self.flow->producer->writer);
	return record_with_key(record, RECORD_KEY_DROPPED);
}

static enum room write_unseen(struct ring_writer *writer, struct overrun *unseen)
{
	if (!unseen->opened && !unseen->closed && overrun_is_empty(unseen))
		return ROOM_MADE;

	// The ring's own overrun is older, and making room writes that.
	enum room room = ring_make_room(writer, 0);

	if (room == ROOM_MADE && (room = ring_write_overrun(writer, unseen)) == ROOM_MADE)
		*unseen = (struct overrun){ 0 };
	return room;
}

// One try, inside a guard. Return: false to wait and try again.
// @sampling: see sched_sample().
static bool attempt(uint64_t *record, struct text values, uint64_t *sampling)
{
	struct flow *flow = self.flow;

	if (!self.switching && !flow_producer(flow))
		flow->producer = flow->is_past_limit ? NULL : producer_create(flow);

	struct producer *producer = self.switching ? NULL : flow->producer;
	struct recording *recording = producer ? producer_enter(producer) : NULL;

	if (!recording) {
		*record = drop_unseen(*record);
		return true;
	}

	enum room room = producer->begun ? ROOM_MADE
					 : introduce(producer, recording, (uint64_t)gettid(),
						     current_thread_name());

	if (room == ROOM_MADE)
		room = inherit(&producer->writer, flow);
	if (room == ROOM_MADE)
		room = write_unseen(&producer->writer, &flow->unseen);
	if (room == ROOM_MADE)
		room = ring_make_room(&producer->writer, *record);
	if (room == ROOM_MADE && producer->writer.gap_ticks)
		room = sched_sample(recording, producer, self_own_flow(), *record, sampling);

	if (room == ROOM_MADE)
		*record = ring_write(&producer->writer, *record, values);
	else if (room == ROOM_NONE && producer->begun && !ring_is_reserved(&producer->writer))
		*record = ring_overrun(&producer->writer, *record);
	else if (room == ROOM_NONE)
		*record = drop_unseen(*record);
	producer_exit(producer);
	return room != ROOM_WAIT;
}

void put_earlier(uint64_t tid, const char *name, struct text enters)
{
	struct flow *flow = self.flow;

	if (!flow_producer(flow))
		flow->producer = producer_create(flow);

	struct producer *producer = flow->producer;
	struct recording *recording = producer ? producer_enter(producer) : NULL;

	if (!recording)
		return;
	flow->inherited = enters;
	flow->inherited_at = stop_count;
	if (introduce(producer, recording, tid, flow->named ? flow->name : name) == ROOM_MADE)
		inherit(&producer->writer, flow);
	flow->inherited.size = 0;
	// The thread's next record takes the slow path, and so aims its probes.
	ring_close(&producer->writer);
	producer_exit(producer);
}

// Return: for how long that held the thread up, if that is worth telling; else 0.
static uint64_t put(uint64_t *record, struct text values)
{
	struct recording *recording;
	struct guard guard;

	for (uint64_t since = 0; (recording = recording_get()) && guard_enter(&guard);) {
		while (unlikely(rings_are_borrowed))
			sleep_us(50);

		uint64_t start = since ? since : clock_now_ns(), sampling = 0;
		bool done = attempt(record, values, &sampling);
		uint64_t took = clock_now_ns() - start - sampling;
		const struct ring_writer *writer = done ? NULL : &self.flow->producer->writer;
		struct ring *ring = done ? NULL : writer->ring;
		uint64_t oldest = done ? 0 : writer->queue.oldest->offset;

		guard_exit(&guard);
		if (done)
			return since || took >= NOTABLE_WAIT_NS ? took : 0;
		// Outside the guard, so that a stalled disk does not keep signals from the program.
		ring_wait(&recording->rings, ring, oldest);
		since = start;
	}
	return *record = 0;
}

uint64_t put_record(uint64_t record, struct text values)
{
	uint64_t waited = put(&record, values);

	// A change of the rules closes every ring, so that no route stays open by the old ones.
	subtree_innermost();
	if (waited)
		put_wait(waited);
	return record;
}

// A logical trace is the same on every run, so it says nothing of waits.
void put_wait(uint64_t ns)
{
	const struct producer *producer = flow_producer(self.flow);
	uint8_t room[VALUE_OVERHEAD];
	struct text values = values_put_uints(room, &ns, 1);

	if (producer && producer->writer.clock != CLOCK_KIND_LOGICAL)
		put(&(uint64_t){ record_make_mark(MARK_WAIT, 0, values.size) }, values);
}
